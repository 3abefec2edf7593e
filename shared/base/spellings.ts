import type * as z from "zod";
import { isObject } from "./json.ts";

// YAML makes a number of an unquoted `1.10` or `0123`, and a boolean of `no`. Only a schema knows where text was meant,
// so a file's reader notes how each such value was spelled, and checking a value puts the spelling back.

type Schema = z.core.$ZodType;
type Key = string | number;

const spellings = new WeakMap<object, ReadonlyMap<Key, string>>();
const textShapes = new WeakMap<Schema, Schema>();

/** Notes how the numbers and booleans directly inside a mapping or a list were written. */
export function noteSpellings(container: object, written: ReadonlyMap<Key, string>): void {
  if (written.size > 0) spellings.set(container, written);
}

/** Whether a file had this member as a number or a boolean, whatever it has been made since. */
export function wasUnquoted(container: object, key: Key): boolean {
  return spellings.get(container)?.has(key) ?? false;
}

/** For a schema that passes its value on unchecked: `shape` says where that value holds text, and checks nothing. */
export function withTextShape<Given extends Schema>(schema: Given, shape: Schema): Given {
  textShapes.set(schema, shape);
  return schema;
}

/**
 * Gives each noted value its spelling back wherever the schema takes text, and not the value's own type. It changes
 * `value` in place, because a part of a file may be checked here and then sent on as it is.
 */
export function restoreSpellings(schema: Schema, value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  for (const form of formsOf(schema)) {
    for (const [key, inner, member] of membersOf(form, value)) {
      const written = spellings.get(value)?.get(key);
      if (written === undefined) restoreSpellings(inner, member);
      else if (wantsText(inner, member)) Reflect.set(value, key, written);
    }
  }
}

type Definition = z.core.$ZodTypes["_zod"]["def"];

/** What a schema checks a value against, without its wrappers, and with each alternative and each stage of a pipe. */
function formsOf(schema: Schema): Definition[] {
  // zod documents this cast as the way to tell its own schemas apart.
  const { def } = ((textShapes.get(schema) ?? schema) as z.core.$ZodTypes)._zod;
  if ("innerType" in def) return formsOf(def.innerType);
  if (def.type === "pipe") return [...formsOf(def.in), ...formsOf(def.out)];
  return def.type === "union" ? def.options.flatMap(formsOf) : [def];
}

function membersOf(form: Definition, value: object): (readonly [Key, Schema, unknown])[] {
  if (Array.isArray(value)) return form.type === "array" ? value.map((item, index) => [index, form.element, item]) : [];
  if (!isObject(value)) return [];
  if (form.type === "record") return Object.entries(value).map(([key, member]) => [key, form.valueType, member]);
  return form.type === "object" ? Object.entries(form.shape).map(([key, inner]) => [key, inner, value[key]]) : [];
}

function wantsText(schema: Schema, value: unknown): boolean {
  const types = formsOf(schema).flatMap((form): string[] => {
    if (form.type === "enum") return Object.values(form.entries).map((entry) => typeof entry);
    return form.type === "literal" ? form.values.map((entry) => typeof entry) : [form.type];
  });
  return types.includes("string") && !types.includes(typeof value);
}
