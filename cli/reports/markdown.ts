import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { InvalidInput, messageOf } from "../../shared/errors.ts";
import { plain } from "../terminal/text.ts";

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

/** Makes the file's folder if it must. Throws `InvalidInput` if it cannot write there. */
export function writeMarkdown(file: string, blocks: readonly string[]): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${blocks.join("\n\n")}\n`);
  } catch (error) {
    throw new InvalidInput(`cannot write the summary ${file}: ${messageOf(error)}`, { cause: error });
  }
}

/** More backticks than the text has in a row, so that it cannot close them. */
function ticksAround(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}
