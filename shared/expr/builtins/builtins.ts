import { distance } from "fastest-levenshtein";
import { ConditionError, unsupported } from "../errors.ts";
import { isLoopName, LOOPS } from "../tree.ts";
import { ANY, BOOL, FLOAT, INT64 } from "../types.ts";
import { expected, Int64 } from "../values.ts";
import { anything, number, takes, type Builtin } from "./builtin.ts";
import { COLLECTIONS } from "./collections.ts";
import { ENCODINGS } from "./encodings.ts";
import { NUMBERS, toFloat, toInteger } from "./numbers.ts";
import { STRINGS } from "./strings.ts";
import { METHODS, TIMES } from "./times.ts";

function floatTest(test: (float: number) => boolean): Builtin {
  return {
    check: takes([number], BOOL),
    run: ([value]) => (typeof value === "number" ? test(value) : expected("float64", value)),
  };
}

/** What Argo adds to every expression. */
const FLOAT_TESTS: Record<string, Builtin> = {
  isNaN: floatTest(Number.isNaN),
  isInf: floatTest((float) => Math.abs(float) === Infinity),
};

/** What Argo adds to conditions only. `isNil` and `default` ignore their first argument, and look at the result. */
const CONDITION_FUNCTIONS: Record<string, Builtin> = {
  asInt: { check: takes([anything], INT64), run: ([value]) => new Int64(toInteger(value)) },
  asFloat: { check: takes([anything], FLOAT), run: ([value]) => toFloat(value) },
  isNil: { check: takes([anything], BOOL), run: (_, { result }) => result === null },
  default: { check: takes([anything, anything], ANY), run: ([, fallback = null], { result }) => result ?? fallback },
};

const EVERYWHERE = { ...COLLECTIONS, ...ENCODINGS, ...NUMBERS, ...STRINGS, ...TIMES, ...FLOAT_TESTS };
const WITHOUT_RESULT = new Map(Object.entries(EVERYWHERE));
const WITH_RESULT = new Map(Object.entries({ ...EVERYWHERE, ...CONDITION_FUNCTIONS }));
const UNSUPPORTED = new Set(
  "groupBy toPairs fromPairs timezone bitand bitor bitxor bitnand bitnot bitshl bitshr bitushr".split(" "),
);
/** Names that people bring from other languages. */
const MEANT = new Map(
  Object.entries({ null: "nil", None: "nil", avg: "mean", length: "len", size: "len", value: "result" }),
);

export function isFunctionName(name: string, hasResult: boolean): boolean {
  return (hasResult ? WITH_RESULT : WITHOUT_RESULT).has(name) || isLoopName(name) || UNSUPPORTED.has(name);
}

export function functionNamed(name: string, hasResult: boolean): Builtin {
  const functions = hasResult ? WITH_RESULT : WITHOUT_RESULT;
  const builtin = functions.get(name);
  if (builtin) return builtin;
  if (UNSUPPORTED.has(name)) throw unsupported(`the function ${name}`);
  throw unknownName(name, [...functions.keys(), ...Object.keys(LOOPS)]);
}

export function methodNamed(name: string): Builtin {
  const method = Object.hasOwn(METHODS, name) ? METHODS[name] : undefined;
  if (method === undefined) throw unsupported(`the method ${name}`);
  return method;
}

export function unknownName(name: string, known: readonly string[]): ConditionError {
  if (name === "$env") return unsupported("$env");
  if (name === "args") return new ConditionError("unknown name args (an argument is written {{args.name}})");
  const slips = (other: string): number => distance(name.toLowerCase(), other.toLowerCase());
  const [closest] = known.filter((other) => slips(other) <= name.length / 3).sort((a, b) => slips(a) - slips(b));
  const meant = known.find((other) => other === MEANT.get(name)) ?? closest;
  return new ConditionError(`unknown name ${name}${meant === undefined ? "" : ` (did you mean ${meant}?)`}`);
}
