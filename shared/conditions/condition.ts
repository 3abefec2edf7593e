import type { Instant } from "../units/time.ts";
import { check } from "./check.ts";
import { ConditionError } from "./condition-error.ts";
import { evaluate } from "./evaluate.ts";
import { parseExpression } from "./parse.ts";
import { resultValue, type ResultShape } from "./result.ts";
import { UNKNOWN, type Type } from "./types.ts";
import { asBoolean, typeOf } from "./values.ts";

/** Whether a condition is true of a result. Throws a ConditionError if it is neither true nor false. */
export function holds(condition: string, result: unknown, now: Instant, shape?: ResultShape): boolean {
  const tree = parseExpression(condition);
  const value = resultValue(result, shape);
  return asBoolean(evaluate(tree, { result: value, now, types: check(tree, typeOf(value)) }));
}

/** What the checker makes of a condition when `result` has this type. */
export function typeOrFault(condition: string, result: Type): Type | ConditionError {
  try {
    const tree = parseExpression(condition);
    return check(tree, result).get(tree) ?? UNKNOWN;
  } catch (error) {
    if (error instanceof ConditionError) return error;
    throw error;
  }
}
