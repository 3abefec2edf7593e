import { ConditionError } from "./errors.ts";
import type { CostBudget } from "./limits.ts";
import { Dictionary, Duration, isNil, List, numericOf, Time, typeNameOf, type Value } from "./values.ts";

/** Negative, zero or positive. NaN if either is NaN, which makes every comparison with zero false. */
export function order(left: Value, right: Value, budget: CostBudget, operator = "<"): number {
  const [a, b] = [numericOf(left), numericOf(right)];
  if (a !== undefined && b !== undefined) return orderNumbers(a, b);
  if (typeof left === "string" && typeof right === "string") {
    budget.spendOnText(Math.min(left.length, right.length));
    return orderTexts(left, right);
  }
  if (left instanceof Time && right instanceof Time) return Number(left.sinceEpoch - right.sinceEpoch);
  if (left instanceof Duration && right instanceof Duration) return Number(left.nanoseconds - right.nanoseconds);
  throw invalidOperation(left, operator, right);
}

export function invalidOperation(left: Value, operator: string, right: Value): ConditionError {
  return new ConditionError(`invalid operation: ${typeNameOf(left)} ${operator} ${typeNameOf(right)}`);
}

function orderNumbers(a: bigint | number, b: bigint | number): number {
  if (typeof a === "bigint" && typeof b === "bigint") return Number(a - b);
  return Number(a) === Number(b) ? 0 : Number(a) - Number(b);
}

/** By code point, as Go does. JavaScript's own order puts emoji before U+E000. */
export function orderTexts(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index += 1;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

/** `==`. An int equals a float, also inside lists, but not inside maps. */
export function equal(left: Value, right: Value, budget: CostBudget): boolean {
  budget.spend(1);
  const [a, b] = [numericOf(left), numericOf(right)];
  if (a !== undefined && b !== undefined) return orderNumbers(a, b) === 0;
  if (left instanceof Time && right instanceof Time) return left.sinceEpoch === right.sinceEpoch;
  if (left instanceof List && right instanceof List) {
    const alike =
      typeNameOf(left) === typeNameOf(right) || [left, right].some(({ type }) => type.kind === "list" && type.boxed);
    return alike && sameItems(left, right, (x, y) => equal(x, y, budget));
  }
  return (isNil(left) && isNil(right)) || identical(left, right, budget);
}

/** Equal, and of the same type all the way down. */
function identical(left: Value, right: Value, budget: CostBudget): boolean {
  budget.spend(1);
  if (typeof left === "string" && typeof right === "string") budget.spendOnText(Math.min(left.length, right.length));
  if (left === right) return true;
  if (typeof left !== "object" || typeNameOf(left) !== typeNameOf(right) || isNil(left) || isNil(right)) return false;
  if (left instanceof List && right instanceof List) return sameItems(left, right, (x, y) => identical(x, y, budget));
  if (!(left instanceof Dictionary && right instanceof Dictionary)) return order(left, right, budget) === 0;
  if (left.entries.size !== right.entries.size) return false;
  for (const [key, value] of left.entries) {
    const other = right.entries.get(key);
    if (other === undefined || !identical(value, other, budget)) return false;
  }
  return true;
}

function sameItems(left: List, right: List, same: (a: Value, b: Value) => boolean): boolean {
  return left.items.length === right.items.length && left.items.every((item, i) => same(item, right.items[i] ?? null));
}

export function sortedBy(items: readonly Value[], keys: readonly Value[], direction: string, budget: CostBudget): List {
  if (direction !== "asc" && direction !== "desc") {
    throw new ConditionError(`invalid order ${direction}, expected asc or desc`);
  }
  const sign = direction === "asc" ? 1 : -1;
  budget.allocate(items.length);
  const indexes = [...items.keys()].sort((a, b) => {
    budget.spend(1);
    const ordering = order(keys[a] ?? null, keys[b] ?? null, budget);
    if (Number.isNaN(ordering)) throw new ConditionError("a list that holds NaN has no order: filter it out first");
    return sign * ordering;
  });
  return new List(indexes.map((index) => items[index] ?? null));
}
