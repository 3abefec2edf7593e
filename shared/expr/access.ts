import { quoted } from "../base/text.ts";
import { equal } from "./compare.ts";
import { ConditionError, unsupported } from "./errors.ts";
import { formatValue } from "./format.ts";
import type { CostBudget } from "./limits.ts";
import {
  asInteger,
  asText,
  decodeUtf8,
  Dictionary,
  encodeUtf8,
  List,
  NIL_LIST,
  typeNameOf,
  type Value,
} from "./values.ts";

/** `base[key]`. A missing key gives nil, and an index out of range is an error. */
export function member(base: Value, key: Value, budget: CostBudget): Value {
  if (base instanceof Dictionary && (base.type.kind === "map" || base.entries.has(mapKeyOf(key)))) {
    return base.entries.get(mapKeyOf(key)) ?? null;
  }
  if (typeof base === "string" && typeof key !== "string") throw unsupported("indexing a string");
  if (!(base instanceof List) || typeof key === "string") {
    throw new ConditionError(`cannot fetch ${quoted(formatValue(key, budget))} from ${typeNameOf(base)}`);
  }
  const index = Number(asInteger(key));
  const item = base.items.at(index);
  if (item !== undefined) return item;
  throw new ConditionError(`index out of range: ${index} (array length is ${base.items.length})`);
}

/** expr looks nil up as the empty string. */
export function mapKeyOf(key: Value): string {
  return asText(key ?? "");
}

/** `base[from:to]`. A string is cut by bytes. */
export function slice(base: Value, from: Value | undefined, to: Value | undefined, budget: CostBudget): Value {
  const [start, end] = [from, to].map((bound) => (bound === undefined ? undefined : Number(asInteger(bound))));
  if (typeof base === "string") {
    budget.spendOnText(base.length);
    return decodeUtf8(encodeUtf8(base).subarray(start, end));
  }
  if (!(base instanceof List)) throw new ConditionError(`cannot slice ${typeNameOf(base)}`);
  const items = base.items.slice(start, end);
  budget.spend(items.length);
  return base === NIL_LIST ? base : new List(items, base.type);
}

/** `needle in collection`: a list's values, or a map's keys. */
export function includes(collection: Value, needle: Value, budget: CostBudget): boolean {
  if (collection === null) return false;
  if (collection instanceof List) return collection.items.some((item) => equal(item, needle, budget));
  if (collection instanceof Dictionary) return collection.entries.has(mapKeyOf(needle));
  throw new ConditionError(`operator "in" not defined on ${typeNameOf(collection)}`);
}
