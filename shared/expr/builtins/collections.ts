import { mapKeyOf, member, slice } from "../access.ts";
import { equal, sortedBy } from "../compare.ts";
import { ConditionError } from "../errors.ts";
import { sortedEntries } from "../format.ts";
import type { CostBudget } from "../limits.ts";
import { ANY, elementOf, erased, INT, isOpen, LIST, UNKNOWN, type Type } from "../types.ts";
import {
  asInteger,
  asList,
  asText,
  Dictionary,
  expected,
  isMap,
  List,
  NIL_LIST,
  numericOf,
  type Value,
} from "../values.ts";
import { anything, either, integer, list, map, takes, takesMany, text, type Builtin } from "./builtin.ts";

/** What is not a list, at any depth, in order. */
export function leavesOf(values: readonly Value[], budget: CostBudget, leaves: Value[] = []): Value[] {
  budget.spend(values.length);
  for (const value of values) {
    if (value instanceof List) leavesOf(value.items, budget, leaves);
    else leaves.push(value);
  }
  return leaves;
}

function lengthOf(value: Value | undefined): number {
  if (value instanceof List) return value.items.length;
  if (isMap(value)) return value.entries.size;
  return typeof value === "string" ? Array.from(value).length : expected("a list, a map or a string", value);
}

/** As `base[key]`, but nil where there is nothing. */
function get(base: Value, key: Value, budget: CostBudget): Value {
  if (base instanceof List) return base.items.at(Number(asInteger(key))) ?? null;
  if (base instanceof Dictionary) return base.entries.get(mapKeyOf(key)) ?? null;
  return base === null || typeof base === "boolean" || numericOf(base) !== undefined ? null : member(base, key, budget);
}

function checkGet(args: readonly Type[], name: string): Type {
  const [base = UNKNOWN] = args;
  const key = isOpen(base) ? anything : base.kind === "map" ? text : integer;
  return takes([either(list, map), key], base.kind === "map" ? ANY : elementOf(base))(args, name);
}

function end(index: bigint): Builtin {
  return {
    check: takes([list], (type) => erased(elementOf(erased(type)))),
    run: ([base = null], { budget }) => (base instanceof Dictionary ? null : get(base, index, budget)),
  };
}

function take(base: Value | undefined, count: Value | undefined, budget: CostBudget): Value {
  if (typeof count === "number") expected("int", count);
  if (asInteger(count) < 0n) throw new ConditionError("cannot take a negative number of elements");
  return slice(asList(base), undefined, count, budget);
}

function created(items: readonly Value[], budget: CostBudget): List {
  budget.allocate(items.length);
  return new List(items);
}

function concat(args: readonly Value[], budget: CostBudget): List {
  const lists = args.map((arg) => asList(arg).items);
  budget.allocate(lists.reduce((size, items) => size + items.length, 0));
  const items = lists.flat();
  return items.length === 0 ? NIL_LIST : new List(items);
}

function uniq(items: readonly Value[], budget: CostBudget): List {
  const kept: Value[] = [];
  for (const item of items) if (!kept.some((other) => equal(item, other, budget))) kept.push(item);
  return new List(kept);
}

/** Go gives a map's entries in a random order. Sorted is one of those, and the same every time. */
function entriesOf(value: Value | undefined, budget: CostBudget): [string, Value][] {
  return sortedEntries(isMap(value) ? value : expected("a map", value), budget);
}

export const COLLECTIONS: Record<string, Builtin> = {
  len: { check: takes([either(list, map, text)], INT), run: ([value]) => BigInt(lengthOf(value)) },
  get: { check: checkGet, run: ([base = null, key = null], { budget }) => get(base, key, budget) },
  first: end(0n),
  last: end(-1n),
  take: { check: takes([list, integer], erased), run: ([base, count], { budget }) => take(base, count, budget) },
  reverse: {
    check: takes([list], LIST),
    run: ([base], { budget }) => created(asList(base).items.toReversed(), budget),
  },
  uniq: { check: takes([list], LIST), run: ([base], { budget }) => uniq(asList(base).items, budget) },
  concat: { check: takesMany(list, LIST), run: (args, { budget }) => concat(args, budget) },
  flatten: {
    check: takes([list], LIST),
    run: ([base], { budget }) => created(leavesOf(asList(base).items, budget), budget),
  },
  sort: {
    check: takes([list, text], LIST, { optional: 1 }),
    run: ([base, direction = "asc"], { budget }) =>
      sortedBy(asList(base).items, asList(base).items, asText(direction), budget),
  },
  keys: {
    check: takes([map], LIST),
    run: ([base], { budget }) => new List(entriesOf(base, budget).map(([key]) => key)),
  },
  values: {
    check: takes([map], LIST),
    run: ([base], { budget }) => new List(entriesOf(base, budget).map(([, value]) => value)),
  },
};
