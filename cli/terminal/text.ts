import { stripVTControlCharacters } from "node:util";
import colors from "picocolors";
import { plain, plainLines } from "../../shared/base/plain.ts";

export { plain, plainLines };

// picocolors would also colour a CI log. Plain is what we promise wherever the output is not a terminal.
// For a pipe `isTTY` is undefined, whatever its type says, and that would ask for picocolors' own choice.
export const paint = colors.createColors(
  [process.stdout, process.stderr].every(({ isTTY }) => isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb",
);

// eslint-disable-next-line no-control-regex -- these are the codes that `paint` writes
const PAINT_CODE = /(\x1b\[\d+m)/;

/**
 * A line as it is written out, whatever its parts came from: it stays one line, and is no command to a CI system.
 * GitHub obeys a line that starts with `::`. It, Azure and TeamCity also obey `##[` or `##name[` anywhere in a line.
 */
export function inertLine(line: string): string {
  const parts = paint.isColorSupported ? line.split(PAINT_CODE) : [line];
  return parts
    .map((part, index) => (index % 2 === 1 ? part : plain(part)))
    .join("")
    .replace(/^(\s*):(?=:)/, "$1: ")
    .replace(/##(?=\w*\[)/g, "## ");
}

/** What JSON and YAML may leave as it is, but a terminal or a CI system would act on. */
export const UNSAFE_IN_DATA = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|#(?=#\w*\[)/g;

/** For JSON, or YAML that has all such text in double quotes. It reads back the same. */
export function escapeUnsafe(data: string): string {
  return data.replace(UNSAFE_IN_DATA, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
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
