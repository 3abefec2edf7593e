import { messageOf } from "../../base/errors.ts";
import type { CheckResult } from "../../engine/reconciler.ts";
import { isClusterError } from "../../kubernetes/errors.ts";

/** Runs one check. If the check itself throws, that becomes its result, and the other checks still run. */
export async function tryCheck(
  check: string,
  work: () => Promise<CheckResult | readonly CheckResult[]>,
): Promise<CheckResult[]> {
  try {
    return [await work()].flat();
  } catch (error) {
    const outcome = isClusterError(error, "Forbidden") ? "skipped" : "failed";
    return [{ check, outcome, message: `could not be checked: ${messageOf(error)}` }];
  }
}

const MAX_LISTED = 10;

/**
 * Formats a bulleted list to follow a colon. It is cut short, so that a report stays readable and fits into a record.
 */
export function bulletList(lines: readonly string[]): string {
  const rest = lines.length - MAX_LISTED;
  return [...lines.slice(0, MAX_LISTED), ...(rest > 0 ? [`and ${rest} more`] : [])]
    .map((line) => `\n- ${line}`)
    .join("");
}

export function applyRbacCommand(cluster: string): string {
  return `podless manifests ${cluster} --only rbac | kubectl apply -f -`;
}
