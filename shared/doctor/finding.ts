import * as z from "zod";
import type { Context } from "../engine/reconciler.ts";

/** The result of one of `doctor`'s checks. Only `failed` makes it exit 1. */
export const checkResultSchema = z.object({
  /** What was checked, such as "connection" or "rights". */
  check: z.string(),
  outcome: z.enum(["ok", "skipped", "warning", "failed"]),
  message: z.string(),
  /** What to do about it. */
  remedy: z.string().optional(),
});

export type CheckResult = z.output<typeof checkResultSchema>;

/** What a check may use. It is the same in a function and on a laptop, where no run is involved. */
export type CheckContext = Pick<Context, "now" | "signal" | "log" | "config" | "cluster">;

const MAX_LISTED = 10;

/** One to a line, after a sentence that ends in a colon. A report must stay readable, and fit into a record. */
export function bulletList(lines: readonly string[]): string {
  const rest = lines.length - MAX_LISTED;
  return [...lines.slice(0, MAX_LISTED), ...(rest > 0 ? [`and ${rest} more`] : [])]
    .map((line) => `\n- ${line}`)
    .join("");
}

export function applyRbacCommand(cluster: string): string {
  return `podless manifests ${cluster} --only rbac | kubectl apply -f -`;
}
