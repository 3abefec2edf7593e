import { ConditionError } from "../../expr/errors.ts";
import { typeOrFault } from "../../expr/condition.ts";
import { UNKNOWN } from "../../expr/types.ts";
import { SECRET_PLACEHOLDER } from "./arguments.ts";
import type { Metric } from "./spec.ts";

export const CONDITION_FIELDS = ["successCondition", "failureCondition"] as const;

interface BrokenCondition {
  readonly field: (typeof CONDITION_FIELDS)[number];
  readonly condition: string;
  readonly fault: ConditionError;
}

/** The metric's conditions that no result could be judged by. Nothing can be said of one that holds a secret. */
export function brokenConditionsOf(metric: Metric): BrokenCondition[] {
  return CONDITION_FIELDS.flatMap((field) => {
    const condition = metric[field];
    if (!condition || condition.includes(SECRET_PLACEHOLDER)) return [];
    const fault = typeOrFault(condition, UNKNOWN);
    return fault instanceof ConditionError ? { field, condition, fault } : [];
  });
}
