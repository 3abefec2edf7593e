import { listed, type Finding } from "../../shared/doctor/finding.ts";
import type { Refusal } from "../../shared/kinds/drill.ts";
import { counted } from "../../shared/text.ts";
import { planOf } from "./plan.ts";
import type { Site } from "./site.ts";

/** The checks that waiting will not mend. */
const MISTAKES: readonly Refusal["check"][] = ["group", "period", "guard"];

/** For `doctor`: whether each group that has opted in exists, and has a period and guards that can be used. */
export async function examine(site: Site): Promise<Finding[]> {
  const plans = (await planOf(site)).filter(({ optedIn }) => optedIn);
  const mistakes = plans.flatMap(({ group, refusals }) =>
    refusals.filter(({ check }) => MISTAKES.includes(check)).map(({ message }) => `${group}: ${message}`),
  );
  if (mistakes.length > 0)
    return [{ check: "chaos", outcome: "failed", message: `some groups can never have a drill:${listed(mistakes)}` }];
  if (plans.length === 0)
    return [
      { check: "chaos", outcome: "warning", message: "no group has opted in", remedy: 'List one under "groups".' },
    ];
  const mode = site.chaos.dryRun ? "dry runs" : "real drills";
  return [{ check: "chaos", outcome: "ok", message: `${mode} in ${counted(plans.length, "group")}` }];
}
