import { ConditionError, unsupported } from "./errors.ts";
import { checkDepth } from "./limits.ts";
import * as types from "./types.ts";

/** A bigint is Go's `int` and a number its `float64`. No plain object is a value, so no prototype can be reached. */
export type Value = null | boolean | bigint | number | string | Int64 | Duration | Time | List | Dictionary;

/** What `asInt` returns. It counts like an `int`, but is not one where Go asks for exactly that. */
export class Int64 {
  readonly integer: bigint;

  constructor(integer: bigint) {
    this.integer = wrap(integer);
  }
}

export class Duration {
  readonly nanoseconds: bigint;

  constructor(nanoseconds: bigint) {
    this.nanoseconds = wrap(nanoseconds);
  }
}

export class Time {
  readonly sinceEpoch: bigint;
  /** Seconds east of UTC, or a zone's name. */
  readonly zone: number | string;

  constructor(nanosecondsSinceEpoch: bigint, zone: number | string = 0) {
    this.sinceEpoch = nanosecondsSinceEpoch;
    this.zone = zone;
  }
}

export class List {
  readonly items: readonly Value[];
  readonly type: types.Type;
  readonly depth: number;

  constructor(items: readonly Value[], type = types.LIST) {
    this.items = items;
    this.type = type;
    this.depth = depthAround(items);
  }
}

/** A map, or with a named type one of a provider's structs. */
export class Dictionary {
  readonly entries: ReadonlyMap<string, Value>;
  readonly type: types.Type;
  readonly depth: number;

  constructor(entries: Iterable<readonly [string, Value]>, type = types.MAP) {
    this.entries = new Map(entries);
    this.type = type;
    this.depth = depthAround(this.entries.values());
  }
}

/** Bounded as values are built, so that nothing that walks one can overflow the stack. */
function depthAround(values: Iterable<Value>): number {
  let deepest = 0;
  for (const value of values) {
    if (value instanceof List || value instanceof Dictionary) deepest = Math.max(deepest, value.depth);
  }
  checkDepth(deepest + 1, "a value");
  return deepest + 1;
}

/** Go's nil slice: an empty list that also equals nil. */
export const NIL_LIST = new List([]);

export function isNil(value: Value): boolean {
  return value === null || value === NIL_LIST;
}

export function isMap(value: Value | undefined): value is Dictionary {
  return value instanceof Dictionary && value.type.kind === "map";
}

/** Go's integers overflow silently. */
export function wrap(integer: bigint): bigint {
  return BigInt.asIntN(64, integer);
}

export function typeOf(value: Value): types.Type {
  if (value === null) return types.NIL;
  if (typeof value === "boolean") return types.BOOL;
  if (typeof value === "bigint") return types.INT;
  if (typeof value === "number") return types.FLOAT;
  if (typeof value === "string") return types.STRING;
  if (value instanceof List || value instanceof Dictionary) return value.type;
  if (value instanceof Int64) return types.INT64;
  return value instanceof Time ? types.TIME : types.DURATION;
}

/** As Go's `%T` prints it. */
export function typeNameOf(value: Value): string {
  return value === null ? "<nil>" : types.typeName(typeOf(value));
}

export function numericOf(value: Value | undefined): bigint | number | undefined {
  if (typeof value === "number" || typeof value === "bigint") return value;
  return value instanceof Int64 ? value.integer : undefined;
}

export function expected(wanted: string, value: Value | undefined): never {
  throw new ConditionError(`expected ${wanted}, but got ${typeNameOf(value ?? null)}`);
}

export function asBoolean(value: Value | undefined): boolean {
  return typeof value === "boolean" ? value : expected("bool", value);
}

export function asText(value: Value | undefined): string {
  return typeof value === "string" ? value : expected("string", value);
}

export function asList(value: Value | undefined): List {
  return value instanceof List ? value : expected("a list", value);
}

export function asFloat(value: Value | undefined): number {
  return Number(numericOf(value) ?? expected("a number", value));
}

/** Drops a fraction. Go leaves a float that does not fit to the processor, so Argo has no one answer for it. */
export function asInteger(value: Value | undefined): bigint {
  const numeric = numericOf(value) ?? expected("a number", value);
  if (typeof numeric === "bigint") return numeric;
  if (numeric >= -(2 ** 63) && numeric < 2 ** 63) return BigInt(Math.trunc(numeric));
  throw new ConditionError(`${numeric} cannot be converted to an integer`);
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** A Go string is these bytes, and offsets in it count them. */
export function encodeUtf8(text: string): Uint8Array {
  return encoder.encode(text);
}

export function decodeUtf8(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw unsupported("a string that is not whole UTF-8 characters");
  }
}
