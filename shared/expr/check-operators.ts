import { ConditionError } from "./errors.ts";
import type { BinaryOperator, NodeOf } from "./tree.ts";
import * as types from "./types.ts";
import { BOOL, DURATION, FLOAT, INT, isOpen, STRING, TIME, typeName, UNKNOWN, type Type } from "./types.ts";

type Test = (type: Type) => boolean;
type Overload = readonly [left: Test, right: Test, gives: Type];

const { isInteger: integer, isNumeric: number } = types;
const bool: Test = (type) => type.kind === "bool";
const text: Test = (type) => type.kind === "string";
const time: Test = (type) => type.kind === "time.Time";
const duration: Test = (type) => type.kind === "time.Duration";

const ARITHMETIC: Overload[] = [
  [integer, integer, INT],
  [number, number, FLOAT],
  [duration, duration, DURATION],
];
const LOGICAL: Overload[] = [[bool, bool, BOOL]];
const TEXTUAL: Overload[] = [[text, text, BOOL]];
const ORDERED = [number, text, time, duration].map((test): Overload => [test, test, BOOL]);

/** The first overload that fits decides. */
const OVERLOADS: Record<Exclude<BinaryOperator, "==" | "!=" | "in" | "??">, readonly Overload[]> = {
  "&&": LOGICAL,
  "||": LOGICAL,
  "<": ORDERED,
  "<=": ORDERED,
  ">": ORDERED,
  ">=": ORDERED,
  matches: TEXTUAL,
  contains: TEXTUAL,
  startsWith: TEXTUAL,
  endsWith: TEXTUAL,
  "+": [...ARITHMETIC, [text, text, STRING], [time, duration, TIME], [duration, time, TIME]],
  "-": [...ARITHMETIC, [time, time, DURATION], [time, duration, TIME]],
  "*": [...ARITHMETIC, [number, duration, DURATION], [duration, number, DURATION]],
  "/": [[number, number, FLOAT]],
  "**": [[number, number, FLOAT]],
  "%": [[integer, integer, INT]],
  "..": [[integer, integer, types.boxedListOf(INT)]],
};

export function unaryType(operator: NodeOf<"unary">["operator"], operand: Type): Type {
  if (operator === "!" && (bool(operand) || isOpen(operand))) return BOOL;
  if (operator !== "!" && number(operand)) return operand;
  if (isOpen(operand)) return UNKNOWN;
  throw new ConditionError(`invalid operation: ${operator} (mismatched type ${typeName(operand)})`);
}

export function binaryType(operator: BinaryOperator, left: Type, right: Type): Type {
  const type = typeIfValid(operator, left, right);
  if (type) return type;
  const mismatch = `mismatched types ${typeName(left)} and ${typeName(right)}`;
  throw new ConditionError(`invalid operation: ${operator} (${mismatch})`);
}

function typeIfValid(operator: BinaryOperator, left: Type, right: Type): Type | undefined {
  if (operator === "==" || operator === "!=") return types.isComparable(left, right) ? BOOL : undefined;
  if (operator === "in") return canHold(right, left) ? BOOL : undefined;
  if (operator === "??") return nonNil(left, right) ?? (types.isAssignable(right, left) ? left : UNKNOWN);
  const overloads = OVERLOADS[operator];
  const fitting = overloads.find(([l, r]) => (isOpen(left) || l(left)) && (isOpen(right) || r(right)));
  const undecided = (isOpen(left) || isOpen(right)) && overloads.some(([, , gives]) => gives !== fitting?.[2]);
  return fitting && (undecided ? UNKNOWN : fitting[2]);
}

function canHold(collection: Type, needle: Type): boolean {
  if (collection.kind === "list") return types.isComparable(needle, collection.element);
  if (collection.kind === "map") return isOpen(needle) || text(needle);
  return isOpen(collection) || (isOpen(needle) && text(collection));
}

function nonNil(a: Type, b: Type): Type | undefined {
  return a.kind === "nil" ? b : b.kind === "nil" ? a : undefined;
}

/** The type of `test ? a : b`. */
export function branchType(a: Type, b: Type): Type {
  const onlyValue = nonNil(a, b);
  if (onlyValue) return onlyValue;
  if (!types.isAssignable(a, b)) return UNKNOWN;
  if (a.kind !== "list" || b.kind !== "list") return a;
  return types.isAssignable(a.element, b.element) && types.isAssignable(b.element, a.element) ? a : types.LIST;
}
