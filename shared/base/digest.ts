import { createHash } from "node:crypto";

/** Hex digits that depend on all the parts and on nothing else, for names that must be the same on every try. */
export function digest(parts: readonly (string | number)[], length = 32): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, length);
}
