import type { Instant } from "../units/time.ts";
import { instantOf } from "./calendar.ts";
import { check } from "./check.ts";
import { evaluate } from "./evaluate.ts";
import { parseExpression } from "./parse.ts";
import { expected, Time } from "./values.ts";

/** The start or end of a range query, such as `now() - duration("1h")`. Throws a ConditionError. */
export function evaluateTime(text: string, now: Instant): Instant {
  const tree = parseExpression(text);
  const value = evaluate(tree, { now, types: check(tree) });
  return value instanceof Time ? instantOf(value) : expected("time.Time", value);
}
