import { messageOf } from "../../base/errors.ts";
import type { RecordType } from "../../engine/ports.ts";
import type { CheckResult } from "../../engine/reconciler.ts";
import { isClusterError } from "../../kubernetes/errors.ts";

const MAX_LISTED = 10;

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

/** Formats a bulleted list to follow a colon. It is cut short, so that a report fits into a record. */
export function bulletList(lines: readonly string[]): string {
  const rest = lines.length - MAX_LISTED;
  return [...lines.slice(0, MAX_LISTED), ...(rest > 0 ? [`and ${rest} more`] : [])]
    .map((line) => `\n- ${line}`)
    .join("");
}

export function installCommand(cluster: string): string {
  return `podless install ${cluster}`;
}

/** What one function found when it was probed. No findings means that it has no work with the cluster. */
export interface ProbeReport {
  readonly function: string;
  readonly findings: readonly CheckResult[];
  /** The webhooks that the API server reached when this function pinged them. Absent if it could not try. */
  readonly webhooks?: readonly string[];
}

/** Grouped by probe, and named by the kind whose queue the probe went to. */
export const PROBES: RecordType<ProbeReport> = { name: "probe" };

export function probeGroup(cluster: string, id: string): string {
  return `${cluster}/${id}`;
}
