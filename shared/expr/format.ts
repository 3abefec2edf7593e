import { orderTexts } from "./compare.ts";
import { ConditionError, unsupported } from "./errors.ts";
import type { CostBudget } from "./limits.ts";
import { Int64, isMap, List, NIL_LIST, typeNameOf, type Dictionary, type Value } from "./values.ts";

/** As Go's `%v` prints it: `0.5`, `1e+06`, `+Inf`. */
export function formatFloat(float: number): string {
  if (!Number.isFinite(float)) return Number.isNaN(float) ? "NaN" : float > 0 ? "+Inf" : "-Inf";
  if (float === 0) return Object.is(float, -0) ? "-0" : "0";
  const size = Math.abs(float);
  return size >= 1e-4 && size < 1e6 ? String(float) : float.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
}

/** As Go's `%v` prints it: `[1 2]`, `map[a:1]`. */
export function formatValue(value: Value, budget: CostBudget): string {
  budget.spend(4);
  if (typeof value === "string") budget.spendOnText(value.length);
  if (value === null) return "<nil>";
  if (typeof value === "number") return formatFloat(value);
  if (typeof value !== "object") return String(value);
  if (value instanceof Int64) return String(value.integer);
  if (value instanceof List) return `[${value.items.map((item) => formatValue(item, budget)).join(" ")}]`;
  if (!isMap(value)) throw unsupported(`turning a ${typeNameOf(value)} into text`);
  const entries = sortedEntries(value, budget).map((entry) => entry.map((part) => formatValue(part, budget)).join(":"));
  return `map[${entries.join(" ")}]`;
}

/** As expr's `toJSON` prints it: indented, with sorted keys, and safe for HTML. */
export function formatJson(value: Value, budget: CostBudget, indent = "\n"): string {
  budget.spend(4);
  budget.spendOnText(indent.length + (typeof value === "string" ? value.length : 0));
  const inner = `${indent}  `;
  const json = (item: Value): string => formatJson(item, budget, inner);
  const lines = (parts: string[]): string => (parts.length > 0 ? inner + parts.join(`,${inner}`) + indent : "");
  if (value === null || value === NIL_LIST) return "null";
  if (value instanceof List) return `[${lines(value.items.map(json))}]`;
  if (isMap(value)) {
    return `{${lines(sortedEntries(value, budget).map((entry) => entry.map(json).join(": ")))}}`;
  }
  if (typeof value === "string") return htmlSafe(JSON.stringify(value));
  if (typeof value !== "number") return formatValue(value, budget);
  if (!Number.isFinite(value)) throw new ConditionError(`json: unsupported value: ${formatFloat(value)}`);
  return Object.is(value, -0) ? "-0" : String(value);
}

/** JSON as Go writes it, with the characters that matter to HTML escaped. */
export function htmlSafe(json: string): string {
  return json.replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function sortedEntries({ entries }: Dictionary, budget: CostBudget): [string, Value][] {
  return [...entries].sort(([a], [b]) => {
    budget.spend(1);
    budget.spendOnText(Math.min(a.length, b.length));
    return orderTexts(a, b);
  });
}
