import { InvalidInput } from "../../shared/base/errors.ts";
import { brokenConditionsOf } from "../../shared/kinds/analysis-run/conditions.ts";
import { planMetrics, type Analysis } from "../../shared/kinds/analysis-run/plan.ts";
import { usesConditions } from "../../shared/kinds/analysis-run/providers.ts";
import { attributeToStep, type PlannedStep } from "../../shared/kinds/verification/plan.ts";

/**
 * Throws `InvalidInput` for a condition that can never be evaluated. The analysis itself would find that only after the
 * earlier steps, perhaps a drill.
 */
export function checkConditions(planned: PlannedStep, analysis: Analysis): void {
  for (const { name, metric } of planMetrics(analysis)) {
    if (!usesConditions(metric.provider)) continue;
    const [broken] = brokenConditionsOf(metric);
    if (!broken) continue;
    throw attributeToStep(
      planned,
      new InvalidInput(`a condition of metric "${name}" cannot be evaluated: ${broken.fault.message}`),
    );
  }
}
