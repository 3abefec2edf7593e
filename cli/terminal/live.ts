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
    process.stderr.write(`${back}${NO_WRAP}${shown.map((line) => `\x1b[2K${line}\n`).join("")}${WRAP}\x1b[J`);
    height = shown.length;
  };
}
