import type { OutputOptions } from "../options.ts";
import { escapeUnsafe, inertLine } from "./text.ts";

// A reader that has seen enough, such as `head`, is no reason to crash or to change the exit code.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

/** A result, on standard output. Each argument is one line. */
export function print(...lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.map(inertLine).join("\n")}\n`);
}

/** Progress or a warning, on standard error. Each argument is one line. */
export function note(...lines: readonly string[]): void {
  if (lines.length > 0) process.stderr.write(`${lines.map(inertLine).join("\n")}\n`);
}

export async function printData(value: unknown, format: NonNullable<OutputOptions["output"]>): Promise<void> {
  const text =
    format === "json" ? escapeUnsafe(JSON.stringify(value, null, 2)) : (await import("./yaml.ts")).yamlText(value);
  process.stdout.write(`${text}\n`);
}

export function printJsonLine(value: object): void {
  process.stdout.write(`${escapeUnsafe(JSON.stringify(value))}\n`);
}

/** A pipe takes its data in its own time, and `process.exit` would cut it short. */
export async function flushOutput(): Promise<void> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
}

const NO_WRAP = "\x1b[?7l";
const WRAP = "\x1b[?7h";

export function isTerminal(): boolean {
  return process.stderr.isTTY && process.env.TERM !== "dumb";
}

/** A block at the bottom of the terminal. Each call replaces it, and an empty list removes it. */
export function liveRegion(): (lines: readonly string[]) => void {
  let height = 0;
  return (lines) => {
    // What scrolls off the top, or wraps, could not be found again to be replaced.
    const room = Math.max((process.stderr.rows || 24) - 2, 3);
    const shown = lines.length > room ? [...lines.slice(0, room - 1), `… and ${lines.length - room + 1} more`] : lines;
    const back = height > 0 ? `\x1b[${height}F` : "";
    process.stderr.write(
      `${back}${NO_WRAP}${shown.map((line) => `\x1b[2K${inertLine(line)}\n`).join("")}${WRAP}\x1b[J`,
    );
    height = shown.length;
  };
}
