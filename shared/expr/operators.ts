import { includes } from "./access.ts";
import { equal, invalidOperation, order } from "./compare.ts";
import { ConditionError } from "./errors.ts";
import type { CostBudget } from "./limits.ts";
import type { Patterns } from "./patterns.ts";
import type { BinaryOperator } from "./tree.ts";
import { INT, listOf } from "./types.ts";
import {
  asInteger,
  asText,
  Duration,
  Int64,
  isNil,
  List,
  numericOf,
  Time,
  typeNameOf,
  wrap,
  type Value,
} from "./values.ts";

/** The operators that always evaluate both of their sides. */
type EagerOperator = Exclude<BinaryOperator, "&&" | "||" | "??">;

export function operate(
  operator: EagerOperator,
  left: Value,
  right: Value,
  budget: CostBudget,
  patterns: Patterns,
): Value {
  switch (operator) {
    case "==":
      return equal(left, right, budget);
    case "!=":
      return !equal(left, right, budget);
    case "<":
      return order(left, right, budget, operator) < 0;
    case "<=":
      return order(left, right, budget, operator) <= 0;
    case ">":
      return order(left, right, budget, operator) > 0;
    case ">=":
      return order(left, right, budget, operator) >= 0;
    case "in":
      return includes(right, left, budget);
    case "..":
      return range(asInteger(left), asInteger(right), budget);
    case "matches":
    case "contains":
    case "startsWith":
    case "endsWith": {
      if (isNil(left) || isNil(right)) return false;
      const [text, sought] = [asText(left), asText(right)];
      if (operator === "matches") return patterns.test(sought, text);
      budget.spendOnSearch(text, sought);
      return operator === "contains" ? text.includes(sought) : text[operator](sought);
    }
    default: {
      const value = calculate(operator, left, right);
      if (typeof value === "string") budget.spendOnText(value.length);
      return value;
    }
  }
}

function range(first: bigint, last: bigint, budget: CostBudget): List {
  const length = Math.max(0, Number(last - first + 1n));
  budget.allocate(length);
  const items = Array.from({ length }, (_, index) => first + BigInt(index));
  return new List(items, listOf(INT));
}

type ArithmeticOperator = "+" | "-" | "*" | "/" | "%" | "**";

const LONGEST = 2n ** 63n - 1n;

export function calculate(operator: ArithmeticOperator, left: Value, right: Value): Value {
  const [a, b] = [numericOf(left), numericOf(right)];
  const value = a === undefined || b === undefined ? withOthers(operator, left, right) : withNumbers(operator, a, b);
  if (value === undefined) throw invalidOperation(left, operator, right);
  return value;
}

export function negate(value: Value): Value {
  if (typeof value === "number") return -value;
  if (typeof value === "bigint") return wrap(-value);
  if (value instanceof Int64) return new Int64(-value.integer);
  throw new ConditionError(`invalid operation: - ${typeNameOf(value)}`);
}

function withNumbers(operator: ArithmeticOperator, a: bigint | number, b: bigint | number): Value | undefined {
  const whole = typeof a === "bigint" && typeof b === "bigint";
  switch (operator) {
    case "+":
      return whole ? wrap(a + b) : Number(a) + Number(b);
    case "-":
      return whole ? wrap(a - b) : Number(a) - Number(b);
    case "*":
      return whole ? wrap(a * b) : Number(a) * Number(b);
    case "/":
      return Number(a) / Number(b);
    case "**":
      return power(Number(a), Number(b));
    case "%":
      if (whole && b === 0n) throw new ConditionError("integer divide by zero");
      return whole ? a % b : undefined;
  }
}

function withOthers(operator: ArithmeticOperator, left: Value, right: Value): Value | undefined {
  if (operator === "*") return scaled(left, right);
  if (operator !== "+" && operator !== "-") return undefined;
  if (right instanceof Duration) {
    const change = operator === "+" ? right.nanoseconds : wrap(-right.nanoseconds);
    if (left instanceof Time) return new Time(left.sinceEpoch + change, left.zone);
    if (left instanceof Duration) return new Duration(left.nanoseconds + change);
  }
  if (operator === "-") return left instanceof Time && right instanceof Time ? between(left, right) : undefined;
  if (left instanceof Duration && right instanceof Time) return withOthers("+", right, left);
  return typeof left === "string" && typeof right === "string" ? left + right : undefined;
}

/** A duration times an integer is a duration. Times a float, it is a float of nanoseconds. */
function scaled(left: Value, right: Value): Value | undefined {
  const [a, b] = [left, right].map((value) => (value instanceof Duration ? value.nanoseconds : numericOf(value)));
  if (a === undefined || b === undefined) return undefined;
  return typeof a === "bigint" && typeof b === "bigint" ? new Duration(a * b) : Number(a) * Number(b);
}

/** Stops at the longest duration, about 292 years. */
function between(later: Time, earlier: Time): Duration {
  const difference = later.sinceEpoch - earlier.sinceEpoch;
  return new Duration(difference > LONGEST ? LONGEST : difference < -LONGEST ? -LONGEST - 1n : difference);
}

/** Multiplied out rather than left to `**`, which rounds differently from Go: a threshold may sit on the last digit. */
function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  if (!Number.isFinite(exponent) || Math.abs(exponent) === 0.5) return base ** exponent;
  const size = Math.abs(exponent);
  const whole = size % 1 > 0.5 ? Math.ceil(size) : Math.floor(size);
  let product = size === whole ? 1 : Math.exp((size - whole) * Math.log(base));
  for (let rest = whole, square = base; rest > 0; rest = Math.floor(rest / 2), square *= square) {
    if (rest % 2 === 1) product *= square;
  }
  if (!Number.isFinite(product) || Math.abs(product) < 1e-300) return base ** exponent;
  return exponent < 0 ? 1 / product : product;
}
