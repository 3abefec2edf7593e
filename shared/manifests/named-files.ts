import { isObject } from "../base/json.ts";
import type { Document } from "./documents.ts";
import { positionText, refuseAt } from "./located.ts";

/** What a command looks for in the files that it is given. */
export interface Wanted {
  /** As in "there is no Stage or Application". */
  readonly what: string;
  readonly uses: (document: Document) => boolean;
  /** Kinds that are refused when they are nearly right, as in `POD`, if `uses` does not see to that. */
  readonly kinds?: readonly string[];
  /** For a command that is given whole applications, where a file of other objects gets only a warning. */
  readonly amongOthers?: boolean;
  /** The command that such a file usually comes from. */
  readonly madeBy?: string;
}

/**
 * Refuses a file that the user named and that nothing would be read from, as after a failed download: the other files
 * would then pass on a part of the checks. Returns a warning for whatever else is passed over that may be a mistake.
 */
export function checkNamedFile(file: string, documents: readonly Document[], wanted: Wanted): string[] {
  const { what, uses, amongOthers, madeBy = "the command that made it" } = wanted;
  const start = { locate: () => ({ file, line: 1, column: 1 }) };
  const objects = documents.filter((document) => !isPullNotice(document));
  if (objects.length === 0) refuseAt(start, [], `this holds no object. Did ${madeBy} fail?`);

  const failure = objects.find(({ kind, apiVersion }) => kind === "Status" && apiVersion === "v1");
  if (failure && isObject(failure.value))
    refuseAt(failure, [], `this is an error from the API server: ${String(failure.value.message)}`);

  for (const document of objects) refuseMisspeltKind(document, wanted.kinds ?? []);

  const strays = objects.filter((document) => document.kind === undefined && !uses(document));
  const warnings = strays.map(
    (stray) => `${positionText(stray.locate([]))}  warning: this has no kind, and is left out`,
  );
  if (objects.some(uses)) return warnings;

  if (strays[0]) refuseAt(strays[0], [], `this has no kind, so it is no ${what}. Did ${madeBy} fail?`);
  const message = `there is no ${what} here, only ${[...new Set(objects.map(({ kind }) => kind))].join(", ")}`;
  if (!amongOthers) refuseAt(start, [], `${message}. Leave this file out if that is meant`);
  return [`${positionText(start.locate())}  warning: ${message}`];
}

/** Only the letters are compared, and exactly: Job is two edits from Pod, and no mistake. */
function refuseMisspeltKind(document: Document, kinds: readonly string[]): void {
  const { kind = "" } = document;
  const letters = kind.normalize("NFKC").replace(/\W/g, "").toLowerCase();
  const meant = kinds.find(
    (known) => known !== kind && [letters, letters.replace(/s$/, "")].includes(known.toLowerCase()),
  );
  if (meant) refuseAt(document, ["kind"], `unknown kind ${JSON.stringify(kind)}. Did you mean "${meant}"?`);
}

/** Helm may first print which chart it pulled from a registry, in lines that happen to be YAML. */
export function isPullNotice({ kind, value }: Document): boolean {
  return kind === undefined && isObject(value) && "Pulled" in value;
}
