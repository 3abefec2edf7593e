import { calculate } from "./arithmetic.ts";
import { sortedBy } from "./compare.ts";
import { ConditionError } from "./condition-error.ts";
import type { CostBudget } from "./limits.ts";
import type { LoopName } from "./tree.ts";
import { asBoolean, asText, List, type Value } from "./values.ts";

interface Loop {
  readonly items: readonly Value[];
  /** The predicate's value for one item, or the item itself if there is no predicate. */
  readonly apply: (item: Value, index: number, accumulated?: Value) => Value;
  readonly extra: Value | undefined;
  readonly budget: CostBudget;
}

function test({ apply }: Loop): (item: Value, index: number) => boolean {
  return (item, index) => asBoolean(apply(item, index));
}

function applied({ items, apply }: Loop): Value[] {
  return items.map((item, index) => apply(item, index));
}

function created(items: readonly Value[], { budget }: Loop): List {
  budget.allocate(items.length);
  return new List(items);
}

function position(index: number): Value {
  return index < 0 ? null : BigInt(index);
}

function reduce({ items, apply, extra }: Loop): Value {
  if (extra !== undefined) return items.reduce((accumulated, item, index) => apply(item, index, accumulated), extra);
  if (items.length === 0) throw new ConditionError("reduce of empty array with no initial value");
  return items.reduce((accumulated, item, index) => apply(item, index, accumulated));
}

export const RUN_LOOP: Record<LoopName, (loop: Loop) => Value> = {
  all: (loop) => loop.items.every(test(loop)),
  any: (loop) => loop.items.some(test(loop)),
  none: (loop) => !loop.items.some(test(loop)),
  one: (loop) => loop.items.filter(test(loop)).length === 1,
  count: (loop) => BigInt(loop.items.filter(test(loop)).length),
  filter: (loop) => created(loop.items.filter(test(loop)), loop),
  map: (loop) => created(applied(loop), loop),
  sum: (loop) => applied(loop).reduce((sum, item) => calculate("+", item, sum), 0n),
  find: (loop) => loop.items.find(test(loop)) ?? null,
  findLast: (loop) => loop.items.findLast(test(loop)) ?? null,
  findIndex: (loop) => position(loop.items.findIndex(test(loop))),
  findLastIndex: (loop) => position(loop.items.findLastIndex(test(loop))),
  sortBy: (loop) =>
    sortedBy(loop.items, applied(loop), loop.extra === undefined ? "asc" : asText(loop.extra), loop.budget),
  reduce,
};
