import type { Verdict } from "../kinds/run.ts";
import { truncate } from "../text.ts";
import type { Instant } from "../units/time.ts";
import { ConditionError } from "./condition-error.ts";
import { holds } from "./condition.ts";
import { explain } from "./explain.ts";
import type { ResultShape } from "./result.ts";

/** A message is stored with every measurement. */
const MAX_QUOTE_CHARS = 500;

/**
 * A measurement's phase. In `result` every number is a float, null is nil and a Date is a time.
 * Both conditions are evaluated, so a broken one is an Error whatever the other says. An empty one is absent.
 */
export function evaluateConditions(
  result: unknown,
  conditions: { readonly successCondition?: string; readonly failureCondition?: string },
  now: Instant,
  shape?: ResultShape,
): { phase: Verdict; message?: string } {
  const outcomes: { successCondition?: boolean; failureCondition?: boolean } = {};
  for (const field of ["successCondition", "failureCondition"] as const) {
    const condition = conditions[field];
    if (!condition) continue;
    try {
      outcomes[field] = holds(condition, result, now, shape);
    } catch (error) {
      if (!(error instanceof ConditionError)) throw error;
      const cause = truncate(explain(error, condition, result), MAX_QUOTE_CHARS);
      return {
        phase: "Error",
        message: `could not evaluate ${field} "${truncate(condition, MAX_QUOTE_CHARS)}": ${cause}`,
      };
    }
  }
  const succeeded = outcomes.successCondition ?? true;
  const failed = outcomes.failureCondition ?? !succeeded;
  return { phase: failed ? "Failed" : succeeded ? "Successful" : "Inconclusive" };
}
