import { counted } from "../../shared/base/text.ts";
import { bulletList } from "../../shared/controller/doctor/check.ts";
import type { CheckResult } from "../../shared/engine/reconciler.ts";
import type { Refusal } from "../../shared/kinds/drill/status.ts";
import type { ChaosCluster } from "./context.ts";
import { fetchPlan } from "./plan.ts";

/** The checks that fail because of the configuration, and so will not pass later. */
const CONFIGURATION_CHECKS: readonly Refusal["check"][] = ["group", "period", "guard"];

/** For `doctor`: whether each group that has opted in exists, and has a period and guards that can be used. */
export async function doctor(target: ChaosCluster): Promise<CheckResult[]> {
  const plans = (await fetchPlan(target)).filter(({ optedIn }) => optedIn);
  const mistakes = plans.flatMap(({ group, refusals }) =>
    refusals.filter(({ check }) => CONFIGURATION_CHECKS.includes(check)).map(({ message }) => `${group}: ${message}`),
  );
  if (mistakes.length > 0)
    return [
      { check: "chaos", outcome: "failed", message: `some groups can never have a drill:${bulletList(mistakes)}` },
    ];
  if (plans.length === 0)
    return [
      { check: "chaos", outcome: "warning", message: "no group has opted in", remedy: 'List one under "groups".' },
    ];
  const mode = target.chaos.dryRun ? "dry runs" : "real drills";
  return [{ check: "chaos", outcome: "ok", message: `${mode} in ${counted(plans.length, "group")}` }];
}
