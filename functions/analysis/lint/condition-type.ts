import { CONDITION_FIELDS } from "../../../shared/kinds/analysis-run/conditions.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { ConditionError } from "../../../shared/conditions/condition-error.ts";
import { typeOrFault } from "../../../shared/conditions/condition.ts";
import { typeHint } from "../../../shared/conditions/explain.ts";
import { resultValue } from "../../../shared/conditions/result.ts";
import { isOpen, typeName, UNKNOWN } from "../../../shared/conditions/types.ts";
import { typeOf } from "../../../shared/conditions/values.ts";
import type { ProviderDescription, ResultType } from "../providers/provider.ts";
import { analysable } from "./conditions.ts";
import type { Finding } from "./finding.ts";

const SAMPLES: Readonly<Record<Exclude<ResultType, "nil">, unknown>> = {
  any: undefined,
  number: 1,
  "list of numbers": [1],
  list: [1],
  map: {},
  "list of maps": [{}],
};

/** A condition that fits none of the results that its provider can give, such as `result > 0.9` on a vector. */
export function conditionType({ metric }: MetricPlan, { results, shape }: ProviderDescription): Finding[] {
  const types = results.filter((type) => type !== "nil");
  const conditions = analysable(metric);
  return CONDITION_FIELDS.flatMap((field): Finding[] => {
    const condition = conditions?.[field];
    if (!condition || types.length === 0) return [];
    const faults = types.map((type) => {
      const outcome = typeOrFault(condition, type === "any" ? UNKNOWN : typeOf(resultValue(SAMPLES[type], shape)));
      if (outcome instanceof ConditionError) {
        const hint = typeHint(condition, SAMPLES[type]) ?? "Try it with podless eval";
        return {
          message: `has a ${field} that does not fit a result that is a ${types.join(" or a ")}: ${outcome.message}`,
          remedy: `${hint}.`,
        };
      }
      if (outcome.kind === "bool" || isOpen(outcome)) return undefined;
      return {
        message: `has a ${field} that gives a ${typeName(outcome)}, not true or false`,
        remedy: "Compare it with something.",
      };
    });
    const [first] = faults;
    return first && faults.every(Boolean) ? [{ rule: "condition-type", path: [field], ...first }] : [];
  });
}
