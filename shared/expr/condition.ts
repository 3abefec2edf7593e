import { TtlCache } from "../base/cache.ts";
import { truncate } from "../base/text.ts";
import type { Instant } from "../base/time.ts";
import { instantOf } from "./calendar.ts";
import { check } from "./check.ts";
import { decide, isDueToNaN } from "./decide.ts";
import { ConditionError } from "./errors.ts";
import { evaluate, type Inputs } from "./evaluate.ts";
import { parseExpression } from "./parse.ts";
import { reasonText, type Judged } from "./reason.ts";
import { resultValue, type ResultShape } from "./result.ts";
import { ComparisonRecorder, type ComparedValues } from "./thresholds.ts";
import type { ExprNode } from "./tree.ts";
import { FLOAT, listOf, STRING, UNKNOWN, type Type } from "./types.ts";
import { asBoolean, expected, Time, typeOf, type Value } from "./values.ts";

/** A message is stored with every measurement. */
const MAX_QUOTE_CHARS = 500;

const FIELDS = ["successCondition", "failureCondition"] as const;

type Conditions = Readonly<Partial<Record<(typeof FIELDS)[number], string>>>;

interface Outcome {
  readonly phase: "Successful" | "Failed" | "Error" | "Inconclusive";
  readonly message?: string;
}

interface Judgement extends Outcome {
  /** The numbers that were compared with a fixed one. */
  readonly compared?: ComparedValues;
  /** Why it did not pass. It evaluates the deciding condition again, so a result that passes costs nothing more. */
  readonly explain?: (about: Omit<Judged, "result">) => { reason: string; dueToNaN: boolean } | undefined;
}

/** A measurement's phase, and nothing of how it came about. */
export function evaluateConditions(
  result: unknown,
  conditions: Conditions,
  now: Instant,
  shape?: ResultShape,
): Outcome {
  const { phase, message } = judge(result, conditions, now, shape);
  return message === undefined ? { phase } : { phase, message };
}

/**
 * Judges a measurement. In `result` every number is a float, null is nil and a Date is a time.
 * Both conditions are evaluated, so a broken one is an Error whatever the other says. An empty one is absent.
 */
export function judge(result: unknown, conditions: Conditions, now: Instant, shape?: ResultShape): Judgement {
  const recorder = new ComparisonRecorder();
  const outcomes: Partial<Record<keyof Conditions, Prepared & { holds: boolean }>> = {};
  for (const field of FIELDS) {
    const condition = conditions[field];
    if (!condition) continue;
    try {
      const { tree, inputs } = prepare(condition, result, now, shape);
      recorder.watch(tree);
      outcomes[field] = {
        tree,
        inputs,
        holds: asBoolean(evaluate(tree, { ...inputs, onOperation: recorder.onOperation })),
      };
    } catch (error) {
      if (!(error instanceof ConditionError)) throw error;
      const cause = truncate(explain(error, condition, result), MAX_QUOTE_CHARS);
      return {
        phase: "Error",
        message: `could not evaluate ${field} "${truncate(condition, MAX_QUOTE_CHARS)}": ${cause}`,
      };
    }
  }
  const succeeded = outcomes.successCondition?.holds ?? true;
  const failed = outcomes.failureCondition?.holds ?? !succeeded;
  const phase = failed ? "Failed" : succeeded ? "Successful" : "Inconclusive";
  const field = outcomes.failureCondition?.holds ? "failureCondition" : "successCondition";
  const deciding = phase === "Successful" ? undefined : outcomes[field];
  return {
    phase,
    compared: recorder.values(),
    explain: deciding && ((about) => explainDecision(field, deciding, about)),
  };
}

function explainDecision(
  field: keyof Conditions,
  { tree, inputs }: Prepared,
  about: Omit<Judged, "result">,
): { reason: string; dueToNaN: boolean } | undefined {
  try {
    const { causes } = decide(tree, inputs);
    return { reason: reasonText(field, causes, { ...about, result: inputs.result }), dueToNaN: isDueToNaN(causes) };
  } catch (error) {
    // A condition that nearly used up its budget leaves too little for this.
    if (error instanceof ConditionError) return undefined;
    throw error;
  }
}

interface Prepared {
  readonly tree: ExprNode;
  readonly inputs: Inputs & { readonly result: Value };
}

/** A backtest judges one condition tens of thousands of times. Only short ones are kept, which bounds the memory. */
const trees = new TtlCache<ExprNode>(() => 0);
const MAX_CACHED_CHARS = 200;

function cachedTree(condition: string): ExprNode {
  const known = trees.get(condition);
  if (known) return known;
  const tree = parseExpression(condition);
  if (condition.length <= MAX_CACHED_CHARS) trees.set(condition, tree, Infinity);
  return tree;
}

function prepare(condition: string, result: unknown, now: Instant, shape?: ResultShape): Prepared {
  const tree = cachedTree(condition);
  const value = resultValue(result, shape);
  return { tree, inputs: { result: value, now, types: check(tree, typeOf(value)) } };
}

/** Whether a condition is true of a result. Throws a ConditionError if it is neither true nor false. */
export function holds(condition: string, result: unknown, now: Instant, shape?: ResultShape): boolean {
  const { tree, inputs } = prepare(condition, result, now, shape);
  return asBoolean(evaluate(tree, inputs));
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

/** The start or end of a range query, such as `now() - duration("1h")`. Throws a ConditionError. */
export function evaluateTime(text: string, now: Instant): Instant {
  const tree = parseExpression(text);
  const value = evaluate(tree, { now, types: check(tree) });
  return value instanceof Time ? instantOf(value) : expected("time.Time", value);
}
