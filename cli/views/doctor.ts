import { paint, plain, plainLines } from "../terminal/text.ts";
import type { FunctionCheckResult } from "../cluster/doctor/checks.ts";

const COLOURS = { ok: paint.green, skipped: paint.dim, warning: paint.yellow, failed: paint.red };
const OUTCOME_WIDTH = "warning".length;

/** A heading and its results, each with its remedy under it. */
export function section(heading: string, results: readonly FunctionCheckResult[]): string[] {
  if (results.length === 0) return [];
  const subjectOf = (result: FunctionCheckResult): string =>
    plain([result.function, result.check].filter(Boolean).join(" "));
  const width = Math.max(...results.map((result) => subjectOf(result).length));
  const indent = " ".repeat(OUTCOME_WIDTH + width + 6);
  const lines = results.flatMap((result) => {
    const [first = "", ...rest] = plainLines([result.message, result.remedy].filter(Boolean).join("\n")).split("\n");
    const outcome = COLOURS[result.outcome](result.outcome.padEnd(OUTCOME_WIDTH));
    return [`  ${outcome}  ${subjectOf(result).padEnd(width)}  ${first}`, ...rest.map((line) => indent + line)];
  });
  return [paint.bold(plain(heading)), ...lines, ""];
}

export function summary(results: readonly FunctionCheckResult[]): string {
  const count = (outcome: FunctionCheckResult["outcome"]): number =>
    results.filter((result) => result.outcome === outcome).length;
  const counts = [
    [count("failed"), "failed"],
    [count("warning"), "with a warning"],
    [count("skipped"), "skipped"],
    [count("ok"), "passed"],
  ] as const;
  return `Checks: ${counts.flatMap(([number, what]) => (number > 0 ? [`${number} ${what}`] : [])).join(", ") || "none"}.`;
}
