import { timeAt } from "./calendar.ts";
import { ConditionError } from "./condition-error.ts";
import { checkDepth } from "./limits.ts";
import { FLOAT, listOf, STRING, TIME, type Type } from "./types.ts";
import { Dictionary, List, type Value } from "./values.ts";

/**
 * The Go type that a provider's list has in Argo, which can decide a verdict: `result[0] != "down"` is true of
 * JSON's `[1]`, and an error on Prometheus's. A result that is no list is the same in every shape.
 */
export type ResultShape = "json" | "floats" | "cloudWatch";

const METRIC_DATA_RESULT: Type = {
  kind: "named",
  name: "types.MetricDataResult",
  fields: new Map([
    ["Id", STRING],
    ["Label", STRING],
    ["Values", listOf(FLOAT)],
    ["Timestamps", listOf(TIME)],
    ["StatusCode", { kind: "named", name: "types.StatusCode", fields: new Map() }],
  ]),
};

const LIST_TYPES: Record<ResultShape, Type | undefined> = {
  json: undefined,
  floats: listOf(FLOAT),
  cloudWatch: listOf(METRIC_DATA_RESULT),
};

/** Nil or an empty list, which is what Argo calls no data. */
export function isNoData(result: unknown): boolean {
  return result === null || result === undefined || (Array.isArray(result) && result.length === 0);
}

/** Every number is a float, and a Date is a time. */
export function resultValue(result: unknown, shape: ResultShape = "json"): Value {
  const value = convert(result, 0);
  return value instanceof List ? new List(value.items, LIST_TYPES[shape]) : value;
}

function convert(data: unknown, depth: number): Value {
  if (data === null || data === undefined) return null;
  if (typeof data === "number" || typeof data === "string" || typeof data === "boolean") return data;
  if (typeof data !== "object") throw new ConditionError(`the result holds a ${typeof data}`);
  if (data instanceof Date) return timeAt(data.getTime());
  checkDepth(depth + 1, "the result");
  if (Array.isArray(data)) return new List(data.map((item) => convert(item, depth + 1)));
  return new Dictionary(Object.entries(data).map(([key, item]) => [key, convert(item, depth + 1)]));
}
