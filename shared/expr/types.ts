/**
 * What expr knows of a value before it runs. The kinds are Go's, and its messages quote them.
 * `any` is what a JSON list or map holds, and `unknown` is whatever is computed from that: both fit everywhere.
 */
export type Type = Readonly<
  | { kind: Simple }
  /** A `boxed` list is `[]any` to Go, though the checker may know more of its elements. */
  | { kind: "list"; element: Type; boxed: boolean }
  /** A Go type of a provider's own. */
  | { kind: "named"; name: string; fields: ReadonlyMap<string, Type> }
>;

type Simple =
  | ("unknown" | "any" | "nil" | "bool" | "int" | "int64" | "float64" | "string")
  | ("map" | "time.Time" | "time.Duration");

export const UNKNOWN: Type = { kind: "unknown" };
export const ANY: Type = { kind: "any" };
export const NIL: Type = { kind: "nil" };
export const BOOL: Type = { kind: "bool" };
export const INT: Type = { kind: "int" };
export const INT64: Type = { kind: "int64" };
export const FLOAT: Type = { kind: "float64" };
export const STRING: Type = { kind: "string" };
/** Go's `*string`, told apart by identity. It reads as a string, but cannot be sliced or stored. */
export const STRING_POINTER: Type = { kind: "string" };
export const MAP: Type = { kind: "map" };
export const TIME: Type = { kind: "time.Time" };
export const DURATION: Type = { kind: "time.Duration" };
export const LIST = boxedListOf(ANY);

export function listOf(element: Type): Type {
  return { kind: "list", element, boxed: false };
}

export function boxedListOf(element: Type): Type {
  return { kind: "list", element, boxed: true };
}

export function elementOf(type: Type): Type {
  return type.kind === "list" ? type.element : UNKNOWN;
}

/** The type as Go alone sees it. expr forgets the rest when a value passes through a function. */
export function erased(type: Type): Type {
  if (isOpen(type)) return ANY;
  return type.kind === "list" && type.boxed ? LIST : type;
}

export function typeName(type: Type): string {
  if (type.kind === "list") return `[]${typeName(type.boxed ? ANY : type.element)}`;
  if (type === STRING_POINTER) return "*string";
  if (type.kind === "named") return type.name;
  if (type.kind === "map") return "map[string]interface {}";
  return type.kind === "any" ? "interface {}" : type.kind;
}

/** Whether the type is not known until the expression is evaluated. */
export function isOpen(type: Type): boolean {
  return type.kind === "unknown" || type.kind === "any";
}

export function isInteger(type: Type): boolean {
  return type.kind === "int" || type.kind === "int64";
}

export function isNumeric(type: Type): boolean {
  return isInteger(type) || type.kind === "float64";
}

export function isAssignable(from: Type, to: Type): boolean {
  if (from.kind === "unknown" || to.kind === "unknown") return false;
  if (to.kind === "any") return true;
  if (from.kind === "nil") return to.kind === "list" || to.kind === "map";
  return from.kind === to.kind && (from.kind === "string" || typeName(from) === typeName(to));
}

export function isComparable(left: Type, right: Type): boolean {
  return (
    [left, right].some((type) => isOpen(type) || type.kind === "nil") ||
    (isNumeric(left) && isNumeric(right)) ||
    (left.kind === "list" && right.kind === "list") ||
    isAssignable(left, right)
  );
}
