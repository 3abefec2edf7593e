import { isObject } from "../json.ts";

/** What a JSON merge patch (RFC 7386) makes of a value. As in JSON, a field that is `undefined` is not there. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const result = new Map(isObject(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, applyMergePatch(result.get(key), value));
  }
  return Object.fromEntries(result);
}

/** The merge patch that leaves exactly `wanted`. On its own, `wanted` would leave the fields that it lacks. */
export function replacementPatch(current: unknown, wanted: unknown): unknown {
  if (!isObject(current) || !isObject(wanted)) return wanted;
  const [had, wants] = [new Map(Object.entries(current)), new Map(Object.entries(wanted))];
  const keys = [...new Set([...had.keys(), ...wants.keys()])];
  return Object.fromEntries(keys.map((key) => [key, replacementPatch(had.get(key), wants.get(key)) ?? null]));
}
