import { bulletList, type CheckResult } from "../../shared/doctor/finding.ts";
import type { Refusal } from "../../shared/kinds/drill.ts";
import { counted } from "../../shared/text.ts";
import { fetchPlan } from "./plan.ts";
import type { ChaosCluster } from "./site.ts";

/** The checks that waiting will not mend. */
const CONFIGURATION_CHECKS: readonly Refusal["check"][] = ["group", "period", "guard"];

/** For `doctor`: whether each group that has opted in exists, and has a period and guards that can be used. */
export async function doctor(target: ChaosCluster): Promise<CheckResult[]> {
  const plans = (await fetchPlan(target)).filter(({ optedIn }) => optedIn);
  const mistakes = plans.flatMap(({ group, refusals }) =>
    refusals.filter(({ check }) => CONFIGURATION_CHECKS.includes(check)).map(({ message }) => `${group}: ${message}`),
  );
  if (mistakes.length > 0)
    return [{ check: "chaos", outcome: "failed", message: `some groups can never have a drill:${bulletList(mistakes)}` }];
  if (plans.length === 0)
    return [
      { check: "chaos", outcome: "warning", message: "no group has opted in", remedy: 'List one under "groups".' },
    ];
  const mode = target.chaos.dryRun ? "dry runs" : "real drills";
  return [{ check: "chaos", outcome: "ok", message: `${mode} in ${counted(plans.length, "group")}` }];
}
