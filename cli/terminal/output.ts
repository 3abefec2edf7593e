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
  print(format === "json" ? JSON.stringify(value, null, 2) : (await import("./yaml.ts")).yamlText(value));
}

/** A pipe takes its data in its own time, and `process.exit` would cut it short. */
export async function flushOutput(): Promise<void> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
}
