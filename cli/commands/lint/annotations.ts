import { relative, sep } from "node:path";
import { plain } from "../../terminal/text.ts";
import type { PlacedFinding } from "./lint-paths.ts";

/** A workflow command, which GitHub shows on the line in a pull request. */
export function annotationLine({ severity, file, line, column, rule, message, remedy }: PlacedFinding): string {
  const escaped = (text: string, marks: RegExp): string => plain(text).replace(marks, encodeURIComponent);
  const path = relative(process.env.GITHUB_WORKSPACE ?? ".", file)
    .split(sep)
    .join("/");
  const place = `file=${escaped(path, /[%:,]/g)},line=${line},col=${column}`;
  return `::${severity} ${place},title=podless ${rule}::${escaped(message, /%/g)}%0A${escaped(remedy, /%/g)}`;
}
