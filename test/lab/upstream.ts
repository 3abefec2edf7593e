import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./folders.ts";

/** Other projects' files, such as their CRDs, are not ours to commit. A checkout may have them beside it. */
const DATA = process.env.PODLESS_UPSTREAM ?? join(ROOT, "../shared/data");

/** Runs once before the tests that start an API server, so that nobody takes a pass for more than it is. */
export default function warnOfStandIns(): void {
  if (existsSync(DATA)) return;
  if (process.env.PODLESS_UPSTREAM) throw new Error(`PODLESS_UPSTREAM names ${DATA}, which does not exist.`);
  process.stderr.write(
    "These tests use stand-in CRDs that accept any field, and skip the cases that need upstream's own files.\n" +
      "To check against the real schemas, set PODLESS_UPSTREAM as docs/internals/testing.md says.\n",
  );
}

/** The path of upstream's own file or folder, such as "kargo/stages.crd.yaml", if it is here. Else the stand-in. */
export function upstream<StandIn = undefined>(path: string, standIn?: StandIn): string | StandIn {
  return existsSync(join(DATA, path)) ? join(DATA, path) : (standIn as StandIn);
}

interface CrdOutline {
  apiVersion: string;
  kind: string;
  plural?: string;
  scope?: "Namespaced" | "Cluster";
  /** Whether status is a subresource. It must be as upstream has it, since it changes how status is written. */
  status: boolean;
}

/** A CRD that accepts any fields. */
export function standInCrd({ apiVersion, kind, plural = `${kind.toLowerCase()}s`, scope, status }: CrdOutline): object {
  const [group, name] = apiVersion.split("/");
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: scope ?? "Namespaced",
      versions: [{ name, served: true, storage: true, schema, subresources: status ? { status: {} } : {} }],
    },
  };
}
