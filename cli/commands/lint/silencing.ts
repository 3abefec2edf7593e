// A comment such as `# podless-ignore never-fails: it only records the value` silences a rule.

import { RULES, type Finding } from "../../../functions/analysis/index.ts";
import { suggestion } from "../../../shared/base/validation.ts";
import type { Position } from "../../../shared/manifests/located.ts";

const COMMENT = /(?<=^|\s)#\s*podless-ignore\b([^:]*):?(.*)/;

interface Silence {
  readonly rules: readonly string[];
  /** The first and the last line that it covers. */
  readonly from: number;
  readonly to: number;
}

interface Silences {
  readonly silences: Silence[];
  /** The comments that silence nothing, because they are not well formed. */
  readonly faults: (Finding & { readonly position: Position })[];
}

/** This goes by lines and not by YAML, so that it works in a chart's template, and in a file that cannot be read. */
export function silencesIn(text: string, file: string): Silences {
  const lines = text.replace(/^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)/, "").split(/\r*\n|\r/);
  const found: Silences = { silences: [], faults: [] };
  for (const [index, line] of lines.entries()) {
    const match = COMMENT.exec(line);
    if (!match) continue;
    const rules: readonly string[] = match[1]?.match(/[^\s,]+/g) ?? [];
    const message = faultIn(rules, match[2] ?? "");
    const position = { file, line: index + 1, column: match.index + 1 };
    const remedy = "Write it as # podless-ignore RULE: REASON.";
    if (message) found.faults.push({ rule: "invalid-ignore", path: [], position, message, remedy });
    else found.silences.push({ rules, ...extentOf(lines, index) });
  }
  return found;
}

function faultIn(rules: readonly string[], reason: string): string | undefined {
  if (rules.length === 0) return "this comment names no rule";
  if (reason.trim() === "") return "this comment gives no reason";
  const unknown = rules.find((rule) => !Object.hasOwn(RULES, rule));
  return unknown && `there is no rule ${JSON.stringify(unknown)}.${suggestion(unknown, Object.keys(RULES))}`;
}

/** The field or list item on the comment's line or after it, with all that is inside. At an object's top, all of it. */
function extentOf(lines: readonly string[], comment: number): Pick<Silence, "from" | "to"> {
  const isContent = (line: string): boolean => !/^\s*(#|\{\{.*\}\}\s*$|$)|^---/.test(line);
  const start = lines.findIndex((line, index) => index >= comment && isContent(line));
  const first = lines[start] ?? "";
  const indentOf = (line: string): number => line.search(/\S/);
  const isItem = (line: string): boolean => /^\s*-(\s|$)/.test(line);
  const previous = lines.slice(0, start).findLast((line) => isContent(line) || line.startsWith("---"));
  const isWholeObject = previous === undefined || previous.startsWith("---");
  // A list may be indented no further than its key.
  const isInside = (line: string): boolean =>
    indentOf(line) > indentOf(first) || (indentOf(line) === indentOf(first) && isItem(line) && !isItem(first));
  const end = lines.findIndex(
    (line, index) =>
      index > start && (line.startsWith("---") || (!isWholeObject && isContent(line) && !isInside(line))),
  );
  return { from: start + 1, to: end < 0 ? lines.length : end };
}
