import { isClusterError } from "../cluster/cluster.ts";
import { messageOf } from "../errors.ts";
import type { CheckResult } from "./finding.ts";

/** A check that cannot be made says so, and does not keep the others from being made. */
export async function tryCheck(check: string, work: () => Promise<CheckResult | readonly CheckResult[]>): Promise<CheckResult[]> {
  try {
    return [await work()].flat();
  } catch (error) {
    const outcome = isClusterError(error, "Forbidden") ? "skipped" : "failed";
    return [{ check, outcome, message: `could not be checked: ${messageOf(error)}` }];
  }
}
