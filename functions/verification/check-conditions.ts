import { ConditionError } from "../../shared/conditions/condition-error.ts";
import { typeOrFault } from "../../shared/conditions/condition.ts";
import { UNKNOWN } from "../../shared/conditions/types.ts";
import { InvalidInput } from "../../shared/errors.ts";
import { SECRET_PLACEHOLDER } from "../../shared/kinds/analysis-run/arguments.ts";
import { planOf, type Analysis } from "../../shared/kinds/analysis-run/plan.ts";
import { blamed, type PlannedStep } from "../../shared/kinds/verification/plan.ts";

/** A run finds a broken condition only as it measures, which for a late step is after a drill. Throws `InvalidInput`. */
export function checkConditions(planned: PlannedStep, analysis: Analysis): void {
  for (const { name, metric } of planOf(analysis)) {
    const { job, kayenta, plugin } = metric.provider;
    // These judge themselves.
    if (job ?? kayenta ?? plugin) continue;
    for (const condition of [metric.successCondition, metric.failureCondition]) {
      const fault = condition && !condition.includes(SECRET_PLACEHOLDER) && typeOrFault(condition, UNKNOWN);
      if (!(fault instanceof ConditionError)) continue;
      throw blamed(planned, new InvalidInput(`a condition of metric "${name}" cannot be evaluated: ${fault.message}`));
    }
  }
}
