import type { FileSecret } from "../../../shared/engine/host.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import { positionText, refuseAt } from "../../../shared/files/located.ts";
import { parseTemplateSpec, type Argument } from "../../../shared/kinds/analysis-run/spec.ts";
import { verificationIn, type WrittenVerification } from "../../../shared/kinds/verification/documents.ts";
import { type VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import { suggestion } from "../../../shared/parse.ts";
import { readDocuments } from "../../input/read-documents.ts";
import { note } from "../../terminal/output.ts";
import { sortDocuments } from "../analyze/files.ts";

/** The Verification in the files, with the values of `--arg` in its spec. */
export async function readVerification(
  paths: readonly string[],
  given: readonly Argument[],
): Promise<{ written: WrittenVerification; secrets: readonly FileSecret[] }> {
  if (paths.length === 0) throw new InvalidInput("name the file that holds the Verification");
  const documents = await readDocuments(paths);
  const written = verificationIn(documents, paths);
  const { secrets } = sortDocuments(documents.filter(({ kind }) => kind === "Secret"));
  for (const { template, document } of written.unused) {
    const place = positionText(document.locate(["metadata", "name"]));
    note(`${place}  warning: no step names ${template.kind} "${template.metadata.name}", so it is left out`);
  }
  const args = argumentsWith(written.spec, given);
  const unfilled = args.findIndex(({ value }) => value === undefined);
  const name = args[unfilled]?.name;
  if (name !== undefined)
    refuseAt(written, ["spec", "args", unfilled], `"${name}" has no value. Give --arg ${name}=VALUE`);
  return { written: { ...written, spec: { ...written.spec, args } }, secrets };
}

/** Every `--arg` must be declared, here or by a given template, since a mistyped one would leave a default in force. */
function argumentsWith(
  { args = [], templates = [] }: VerificationSpec,
  given: readonly Argument[],
): NonNullable<VerificationSpec["args"]> {
  const declared = [...args, ...templates.flatMap(({ spec }) => parseTemplateSpec(spec).args ?? [])];
  const names = [...new Set(declared.map(({ name }) => name))];
  const stray = given.find(({ name }) => !names.includes(name));
  if (stray) {
    const hint = suggestion(stray.name, names) || ' Add it to the Verification\'s "args".';
    throw new InvalidInput(`--arg ${stray.name}: no argument of this name is declared.${hint}`);
  }
  const values = new Map([...args, ...given].map(({ name, value }) => [name, value]));
  return [...values].map(([name, value]) => ({ name, value }));
}
