import type { Instant } from "../units/time.ts";
import { check } from "./check.ts";
import { evaluate } from "./evaluate.ts";
import { parse } from "./parse.ts";
import { resultValue, type ResultShape } from "./result.ts";
import { asBoolean, typeOf } from "./values.ts";

/** Whether a condition is true of a result. Throws a ConditionError if it is neither true nor false. */
export function holds(condition: string, result: unknown, now: Instant, shape?: ResultShape): boolean {
  const tree = parse(condition);
  const value = resultValue(result, shape);
  return asBoolean(evaluate(tree, { result: value, now, types: check(tree, typeOf(value)) }));
}
