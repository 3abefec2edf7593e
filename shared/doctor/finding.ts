import * as z from "zod";
import type { Context } from "../engine/reconciler.ts";

/** The result of one of `doctor`'s checks. Only `failed` makes it exit 1. */
export const findingSchema = z.object({
  /** What was checked, such as "connection" or "rights". */
  check: z.string(),
  outcome: z.enum(["ok", "skipped", "warning", "failed"]),
  message: z.string(),
  /** What to do about it. */
  remedy: z.string().optional(),
});

export type Finding = z.output<typeof findingSchema>;

/** What a check may use. It is the same in a function and on a laptop, where no run is involved. */
export type CheckContext = Pick<Context, "now" | "signal" | "log" | "config" | "cluster">;

const MOST_LISTED = 10;

/** One to a line, after a sentence that ends in a colon. A report must stay readable, and fit into a record. */
export function listed(lines: readonly string[]): string {
  const rest = lines.length - MOST_LISTED;
  return [...lines.slice(0, MOST_LISTED), ...(rest > 0 ? [`and ${rest} more`] : [])]
    .map((line) => `\n- ${line}`)
    .join("");
}

export function applyRbac(cluster: string): string {
  return `podless manifests ${cluster} --only rbac | kubectl apply -f -`;
}
