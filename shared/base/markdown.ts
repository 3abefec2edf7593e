import { plain } from "./plain.ts";

// Foreign text goes into code and nowhere else. No escape keeps a forge from making a mention or a link of prose.

/** Any text as inline code. In a table's cell it must not hold a "|", which parsers disagree about. */
export function code(text: string): string {
  const line = plain(text).trim();
  const ticks = ticksAround(line, 1);
  return line === "" || line.includes("`") ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

/** Any texts as a block of code, one on each line. */
export function codeBlock(texts: readonly string[]): string {
  const lines = texts.map(plain).join("\n");
  const fence = ticksAround(lines, 3);
  return `${fence}text\n${lines}\n${fence}`;
}

/** The cells are Markdown already. */
export function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** More backticks than the text has in a row, so that it cannot close them. */
function ticksAround(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}
