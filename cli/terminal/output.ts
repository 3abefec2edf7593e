import type { OutputOptions } from "../options.ts";

// A reader that has seen enough, such as `head`, is no reason to crash or to change the exit code.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

/** A result, on standard output. */
export function print(...lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join("\n")}\n`);
}

/** Progress or a warning, on standard error. */
export function note(...lines: readonly string[]): void {
  if (lines.length > 0) process.stderr.write(`${lines.join("\n")}\n`);
}

export async function printData(value: unknown, format: NonNullable<OutputOptions["output"]>): Promise<void> {
  // YAML 1.1, so that text such as "no" is quoted for kubectl's sake.
  const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  print(
    format === "json" ? JSON.stringify(value, null, 2) : (await import("yaml")).stringify(value, options).trimEnd(),
  );
}

/** A pipe takes its data in its own time, and `process.exit` would cut it short. */
export async function flushOutput(): Promise<void> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
}
