import { quoted } from "../../base/text.ts";
import { order } from "../compare.ts";
import { ConditionError } from "../errors.ts";
import type { CostBudget } from "../limits.ts";
import { negate } from "../operators.ts";
import { ANY, erased, FLOAT, INT, isOpen, type Type } from "../types.ts";
import { asFloat, asInteger, Duration, expected, List, numericOf, wrap, type Value } from "../values.ts";
import { either, number, takes, takesMany, text, type Builtin } from "./builtin.ts";
import { leavesOf } from "./collections.ts";

/** A number, or a string that is exactly a decimal integer. */
export function toInteger(value: Value | undefined): bigint {
  if (typeof value !== "string") return asInteger(value);
  if (/^[+-]?\d{1,100}$/.test(value) && wrap(BigInt(value)) === BigInt(value)) return BigInt(value);
  throw new ConditionError(`${quoted(value)} is not an integer`);
}

/** A number, or a string that is exactly one. */
export function toFloat(value: Value | undefined): number {
  if (typeof value !== "string") return asFloat(value);
  if (/^nan$/i.test(value)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(value)) return value.startsWith("-") ? -Infinity : Infinity;
  if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value) && Number.isFinite(Number(value))) return Number(value);
  throw new ConditionError(`${quoted(value)} is not a decimal number`);
}

function rounding(round: (float: number) => number): Builtin {
  return { check: takes([number], FLOAT), run: ([value]) => round(asFloat(value)) };
}

/** Over numbers and lists of them. expr stops checking at the first list, and otherwise goes by the first number. */
function checkAggregate(args: readonly Type[], name: string): Type {
  const firstList = args.findIndex((type) => isOpen(type) || type.kind === "list");
  if (firstList === 0) return ANY;
  if (firstList > 0) return takesMany(number, ANY)(args.slice(0, firstList), name);
  return takesMany(number, args[0] ?? ANY)(args, name);
}

/** Nil if there is no number. NaN wins only from the first place, since nothing compares with it. */
function extreme(values: readonly Value[], sign: number, budget: CostBudget): Value {
  budget.spend(values.length);
  let best: Value = null;
  for (const value of values) {
    if (!(value instanceof List) && numericOf(value) === undefined) expected("a number", value);
    const candidate = value instanceof List ? extreme(value.items, sign, budget) : value;
    if (candidate !== null && (best === null || sign * order(candidate, best, budget) > 0)) best = candidate;
  }
  return best;
}

function extremeOf(sign: number): Builtin {
  return {
    check: checkAggregate,
    run: (args, { budget }) =>
      args.length === 1 && args[0] === null ? null : extreme(spread(args, budget, { typed: false }), sign, budget),
  };
}

/** Which lists expr opens into one run of numbers decides where NaN stands, and how a sum is rounded. */
function spread(args: readonly Value[], budget: CostBudget, { typed }: { typed: boolean }): readonly Value[] {
  return args.flatMap((arg) => {
    if (!(arg instanceof List) || !(typed || (arg.type.kind === "list" && arg.type.boxed))) return [arg];
    budget.spend(arg.items.length);
    return arg.items;
  });
}

function total(values: readonly Value[]): number {
  return values.reduce<number>((sum, value) => sum + (value instanceof List ? total(value.items) : asFloat(value)), 0);
}

function mean(args: readonly Value[], budget: CostBudget): number {
  const count = leavesOf(args, budget).length;
  return count === 0 ? 0 : total(spread(args, budget, { typed: true })) / count;
}

function median(args: readonly Value[], budget: CostBudget): number {
  const floats = leavesOf(args, budget).map(asFloat);
  budget.spend(floats.length * 2);
  // Go sorts NaN first.
  const sorted = [...floats.filter(Number.isNaN), ...Float64Array.from(floats.filter((x) => !Number.isNaN(x))).sort()];
  const upper = sorted[Math.floor(sorted.length / 2)] ?? 0;
  return sorted.length % 2 === 1 ? upper : ((sorted[sorted.length / 2 - 1] ?? 0) + upper) / 2;
}

export const NUMBERS: Record<string, Builtin> = {
  abs: { check: takes([number], erased), run: ([value = null]) => (asFloat(value) < 0 ? negate(value) : value) },
  ceil: rounding(Math.ceil),
  floor: rounding(Math.floor),
  round: rounding((float) => Math.sign(float) * Math.round(Math.abs(float))),
  int: {
    check: takes([either(number, text, (type) => type.kind === "time.Duration")], INT),
    run: ([value]) => (value instanceof Duration ? value.nanoseconds : toInteger(value)),
  },
  float: { check: takes([either(number, text)], FLOAT), run: ([value]) => toFloat(value) },
  max: extremeOf(1),
  min: extremeOf(-1),
  mean: { check: checkAggregate, run: (args, { budget }) => mean(args, budget) },
  median: { check: checkAggregate, run: (args, { budget }) => median(args, budget) },
};
