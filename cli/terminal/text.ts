import { stripVTControlCharacters } from "node:util";
import colors from "picocolors";

// picocolors would also colour a CI log. Plain is what we promise wherever the output is not a terminal.
// For a pipe `isTTY` is undefined, whatever its type says, and that would ask for picocolors' own choice.
export const paint = colors.createColors(
  [process.stdout, process.stderr].every(({ isTTY }) => isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb",
);

/** Text from a cluster, a provider or a file, on one line, with nothing left in it that a terminal would obey. */
export function plain(text: string): string {
  return plainLines(text).replace(/[\t\n]+/g, " ");
}

/** Like `plain`, but it keeps line breaks and tabs. */
export function plainLines(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

const COLOURS: Readonly<Record<string, (text: string) => string>> = {
  Successful: paint.green,
  Succeeded: paint.green,
  Healthy: paint.green,
  Failed: paint.red,
  Unhealthy: paint.red,
  Error: paint.magenta,
  Inconclusive: paint.yellow,
  Unknown: paint.yellow,
  Running: paint.cyan,
  Progressing: paint.cyan,
};

/** A phase or a health state in its colour, or other `text` in that colour. */
export function painted(state: string, text = state): string {
  return (Object.hasOwn(COLOURS, state) ? COLOURS[state] : undefined)?.(plain(text)) ?? plain(text);
}

/** Lines with their columns lined up. Cells may be painted, so the caller makes foreign text `plain`. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const all = [header.map((title) => paint.dim(title)), ...rows];
  const widthOf = (cell = ""): number => Array.from(stripVTControlCharacters(cell)).length;
  const widths = header.map((_, column) => all.reduce((widest, row) => Math.max(widest, widthOf(row[column])), 0));
  return all.map((row) =>
    row
      .map((cell, column) => cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell))))
      .join("  ")
      .trimEnd(),
  );
}
