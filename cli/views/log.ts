import { paint, plain, plainLines } from "../terminal/text.ts";

/** Each line is set off, so that a log cannot pass for our own output, or for a command to a CI system. */
export function logLines({ pod, container, text }: { pod: string; container?: string; text: string }): string[] {
  return [
    "",
    paint.bold(plain(container ? `Log of ${pod}, container ${container}:` : `Log of ${pod}:`)),
    ...plainLines(text.trimEnd() || "(no output)")
      .split("\n")
      .map((line) => `${paint.dim("│")} ${line}`),
  ];
}
