import { timeAt } from "./calendar.ts";
import { ConditionError } from "./errors.ts";
import { checkDepth } from "./limits.ts";
import { elementOf, FLOAT, LIST, listOf, STRING_POINTER, TIME, type Type } from "./types.ts";
import { Dictionary, List, type Value } from "./values.ts";

/**
 * The Go type that a provider's list has in Argo, which can decide a verdict: `result[0] != "down"` is true of
 * JSON's `[1]`, and an error on Prometheus's. A result that is no list is the same in every shape.
 */
export const RESULT_SHAPES = ["json", "floats", "cloudWatch"] as const;
export type ResultShape = (typeof RESULT_SHAPES)[number];

const METRIC_DATA_RESULT: Type = {
  kind: "named",
  name: "types.MetricDataResult",
  fields: new Map([
    ["Id", STRING_POINTER],
    ["Label", STRING_POINTER],
    ["Values", listOf(FLOAT)],
    ["Timestamps", listOf(TIME)],
    ["StatusCode", { kind: "named", name: "types.StatusCode", fields: new Map() }],
  ]),
};

const LIST_TYPES: Record<ResultShape, Type> = {
  json: LIST,
  floats: listOf(FLOAT),
  cloudWatch: listOf(METRIC_DATA_RESULT),
};

/** Every number is a float, and a Date is a time. */
export function resultValue(result: unknown, shape: ResultShape = "json"): Value {
  return convert(result, LIST_TYPES[shape], 1);
}

/** Where `type` does not describe the data, the data is taken as JSON. */
function convert(data: unknown, type: Type | undefined, depth: number): Value {
  if (data === null || data === undefined) return null;
  if (typeof data === "number" || typeof data === "string" || typeof data === "boolean") return data;
  if (typeof data !== "object") throw new ConditionError(`the result holds a ${typeof data}`);
  if (data instanceof Date) return timeAt(data.getTime());
  checkDepth(depth, "the result");
  if (Array.isArray(data)) {
    const list = type?.kind === "list" ? type : LIST;
    const items = data.map((item) => convert(item, elementOf(list), depth + 1));
    return new List(items, list);
  }
  const struct = type?.kind === "named" ? type : undefined;
  const entries = Object.entries(data).map(
    ([key, item]) => [key, convert(item, struct?.fields.get(key), depth + 1)] as const,
  );
  return new Dictionary(entries, struct);
}
