import { InvalidInput } from "../../shared/errors.ts";
import { brokenConditionsOf } from "../../shared/kinds/analysis-run/conditions.ts";
import { planMetrics, type Analysis } from "../../shared/kinds/analysis-run/plan.ts";
import { attributeToStep, type PlannedStep } from "../../shared/kinds/verification/plan.ts";

/** A run finds a broken condition only as it measures, which for a late step is after a drill. Throws `InvalidInput`. */
export function checkConditions(planned: PlannedStep, analysis: Analysis): void {
  for (const { name, metric } of planMetrics(analysis)) {
    const { job, kayenta, plugin } = metric.provider;
    // These judge themselves.
    if (job ?? kayenta ?? plugin) continue;
    const [broken] = brokenConditionsOf(metric);
    if (!broken) continue;
    throw attributeToStep(
      planned,
      new InvalidInput(`a condition of metric "${name}" cannot be evaluated: ${broken.fault.message}`),
    );
  }
}
