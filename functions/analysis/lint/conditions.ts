import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";
import { CONDITION_FIELDS } from "../../../shared/kinds/analysis-run/conditions.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import { ConditionError } from "../../../shared/conditions/condition-error.ts";
import { typeOrFault } from "../../../shared/conditions/condition.ts";
import { UNKNOWN } from "../../../shared/conditions/types.ts";

type Conditions = Pick<Metric, (typeof CONDITION_FIELDS)[number]>;

/** Is 1, but the checker cannot tell its type. It has no quotes and is a valid pattern, so it can stand in a string. */
const OF_ANY_TYPE = "first([1,nil])";
const WHOLE_OPERAND = new RegExp(`(?<![\\w.])${SECRET_PLACEHOLDER}(?![\\w.(])`, "g");

/**
 * The metric's conditions with a stand-in for each value that is not known yet. `undefined` if one is broken whatever
 * the result, or if an argument is more than a value, such as an operator: nothing can be said of those.
 */
export function analysable(metric: Metric): Conditions | undefined {
  const [successCondition, failureCondition] = CONDITION_FIELDS.map((field) =>
    metric[field]?.replace(WHOLE_OPERAND, OF_ANY_TYPE),
  );
  const sound = [successCondition, failureCondition].every(
    (condition) => !condition || !(typeOrFault(condition, UNKNOWN) instanceof ConditionError),
  );
  return sound ? { successCondition, failureCondition } : undefined;
}
