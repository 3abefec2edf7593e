import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { ConditionError } from "../../../shared/conditions/condition-error.ts";
import { UNKNOWN } from "../../../shared/conditions/types.ts";
import type { Description } from "../providers/provider.ts";
import { CONDITION_FIELDS, typeOrFault } from "./conditions.ts";
import type { Finding } from "./finding.ts";

/** A condition that no result could be judged by. Argo finds that out one Error measurement at a time. */
export function brokenCondition({ metric }: MetricPlan, provider: Description): Finding[] {
  if (provider.results.length === 0) return [];
  return CONDITION_FIELDS.flatMap((field): Finding[] => {
    const condition = metric[field];
    const fault = condition && !condition.includes(SECRET_PLACEHOLDER) && typeOrFault(condition, UNKNOWN);
    if (!(fault instanceof ConditionError)) return [];
    const message = `has a ${field} that cannot be evaluated: ${fault.message}`;
    return [{ rule: "broken-condition", path: [field], message, remedy: "Mend it, and try it with podless eval." }];
  });
}
