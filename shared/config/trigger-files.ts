import { dirname, isAbsolute, join } from "node:path";
import { InvalidInput, refuse, type Path } from "../errors.ts";
import type { Document } from "../files/documents.ts";
import { located, refuseAt } from "../files/located.ts";
import { readFileDocuments } from "../files/read.ts";
import { TIMEOUT_ANNOTATION } from "../kinds/manifest.ts";
import { verificationIn, type WrittenVerification } from "../kinds/verification/documents.ts";
import type { ConfigInput } from "./config.ts";

/** The configuration with each trigger's `files` read into its `spec`, since a function has no files to read. */
export function withTriggerFiles(document: Document, file: string): Document {
  // The caller has checked it against the schema. JSON makes a copy in which no two triggers are one YAML alias.
  const value = JSON.parse(JSON.stringify(document.value)) as ConfigInput;
  const read = new Map<string, WrittenVerification>();
  for (const [cluster, { verification }] of Object.entries(value.clusters ?? {})) {
    for (const [index, trigger] of (verification?.triggers ?? []).entries()) {
      if (!trigger.files) continue;
      const at = ["clusters", cluster, "verification", "triggers", index];
      const paths = trigger.files.map((path) => (isAbsolute(path) ? path : join(dirname(file), path)));
      const written = located(document, () => readVerification(paths, [...at, "files"]));
      const { namespace, labels, annotations } = written.metadata;
      read.set(JSON.stringify([...at, "spec"]), written);
      delete trigger.files;
      trigger.spec = { namespace, ...written.spec };
      trigger.labels = { ...labels, ...trigger.labels };
      trigger.timeout ??= annotations?.[TIMEOUT_ANNOTATION];
    }
  }
  const locate: Document["locate"] = (path) =>
    read.get(JSON.stringify(path.slice(0, 6)))?.locate(path.slice(5)) ?? document.locate(path);
  // Through JSON again, which drops what is undefined.
  return read.size === 0 ? document : { value: JSON.parse(JSON.stringify(value)), locate };
}

function readVerification(paths: readonly string[], at: Path): WrittenVerification {
  try {
    const documents = paths.flatMap(readFileDocuments);
    const secret = documents.find(({ kind }) => kind === "Secret");
    if (secret) refuseAt(secret, ["kind"], "a trigger takes no Secret from a file. Create it in the cluster");
    return verificationIn(documents, paths);
  } catch (error) {
    if (error instanceof InvalidInput) refuse(at, error.message);
    throw error;
  }
}
