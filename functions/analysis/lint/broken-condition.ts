import { brokenConditionsOf } from "../../../shared/kinds/analysis-run/conditions.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { LOOPS } from "../../../shared/conditions/tree.ts";
import type { ProviderDescription } from "../providers/provider.ts";
import type { Finding } from "./finding.ts";

/** What an unquoted `all(result, # < 1)` leaves in YAML: a loop, and no `#`. */
const CUT_AT_COMMENT = new RegExp(`\\b(?:${Object.keys(LOOPS).join("|")})\\([^#]*$`);

/** A condition that no result could be judged by. Argo finds that out one Error measurement at a time. */
export function brokenCondition({ metric }: MetricPlan, provider: ProviderDescription): Finding[] {
  if (provider.results.length === 0) return [];
  return brokenConditionsOf(metric).map(({ field, condition, fault }): Finding => {
    const isCut = fault.at === condition.length && CUT_AT_COMMENT.test(condition);
    const hint = isCut ? '. In YAML " #" starts a comment, unless the condition is in quotes' : "";
    const message = `has a ${field} that cannot be evaluated: ${fault.message}${hint}`;
    return { rule: "broken-condition", path: [field], message, remedy: "Mend it, and try it with podless eval." };
  });
}
