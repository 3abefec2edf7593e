import { ConditionError } from "./condition-error.ts";
import { typeOrFault } from "./condition.ts";
import { FLOAT, listOf, STRING, UNKNOWN, type Type } from "./types.ts";

const NO_DATA = "metric result is nil or empty: no data returned from the metric provider";

/** Why a condition could not be evaluated on a result: Argo's cause, then what to do about it if we can tell. */
export function explain(error: ConditionError, condition: string, result: unknown): string {
  const isEmpty = result === null || result === undefined || (Array.isArray(result) && result.length === 0);
  const cause = isEmpty ? NO_DATA : error.message;
  const hint = isEmpty ? noDataHint(condition, result) : typeHint(condition, result);
  return hint === undefined ? cause : `${cause}. ${hint}`;
}

function noDataHint(condition: string, result: unknown): string {
  // Argo's message would send the user looking for data, when no data could help.
  const fault = typeOrFault(condition, UNKNOWN);
  if (fault instanceof ConditionError) return `The condition is also invalid: ${fault.message}`;
  return Array.isArray(result)
    ? "If that can happen, guard the condition: len(result) > 0 && … is false without data, and len(result) == 0 || … is true"
    : "If that can happen, guard the condition with a value to use instead, as in default(result, 0)";
}

/** Finds the type that the condition was written for, by trying those that people mistake the result for. */
export function typeHint(condition: string, result: unknown): string | undefined {
  if (/\{\{\s*args\./.test(condition)) return "Put the argument's value in place of its {{args.…}}";
  const fits = (type: Type): boolean => !(typeOrFault(condition, type) instanceof ConditionError);
  if (Array.isArray(result)) {
    if (fits(listOf(UNKNOWN))) return undefined;
    if (fits(FLOAT) || fits(STRING)) return "The result is a list: use result[0], or all(result, …) for every value";
    if (/\.length\b/.test(condition)) return "The length of a list is len(result)";
  }
  if (typeof result === "number" && !fits(FLOAT)) {
    if (fits(listOf(FLOAT))) return "The result is one number, not a list: use result by itself";
    if (fits({ kind: "int64" })) return "The result is a float: use asInt(result)";
  }
  if (typeof result === "string" && !fits(STRING) && fits(FLOAT)) return "The result is a string: use asFloat(result)";
  return undefined;
}
