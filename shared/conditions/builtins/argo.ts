import { ANY, BOOL, FLOAT, INT64 } from "../types.ts";
import { expected, Int64 } from "../values.ts";
import { anything, number, takes, type Builtin } from "./builtin.ts";
import { toFloat, toInteger } from "./numbers.ts";

function floatTest(test: (float: number) => boolean): Builtin {
  return {
    check: takes([number], BOOL),
    run: ([value]) => (typeof value === "number" ? test(value) : expected("float64", value)),
  };
}

/** What Argo adds to every expression. */
export const FLOAT_TESTS: Record<string, Builtin> = {
  isNaN: floatTest(Number.isNaN),
  isInf: floatTest((float) => Math.abs(float) === Infinity),
};

/** What Argo adds to conditions only. `isNil` and `default` ignore their first argument, and look at the result. */
export const CONDITION_FUNCTIONS: Record<string, Builtin> = {
  asInt: { check: takes([anything], INT64), run: ([value]) => new Int64(toInteger(value)) },
  asFloat: { check: takes([anything], FLOAT), run: ([value]) => toFloat(value) },
  isNil: { check: takes([anything], BOOL), run: (_, { result }) => result === null },
  default: { check: takes([anything, anything], ANY), run: ([, fallback = null], { result }) => result ?? fallback },
};
