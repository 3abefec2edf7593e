// Parts of a condition and their values, written for people.

import { quoted, truncate } from "../base/text.ts";
import { formatDuration, timestamp } from "../base/time.ts";
import { formatFloat } from "./format.ts";
import { precedenceOf } from "./parse.ts";
import type { ExprNode, Literal } from "./tree.ts";
import { Dictionary, Duration, List, numericOf, Time, type Value } from "./values.ts";

const MAX_ITEMS = 6;
const MAX_VALUE_CHARS = 120;
const NANOSECONDS_PER_MILLISECOND = 1e6;

/** A node as a condition would write it. `item` takes the place of `#`, outside any loop of the node's own. */
export function expressionText(node: ExprNode, item = "#"): string {
  const text = (inner: ExprNode | undefined): string => (inner ? expressionText(inner, item) : "");
  const list = (nodes: readonly ExprNode[]): string => nodes.map(text).join(", ");
  // `??` cannot be mixed with any other operator.
  const operand = (inner: ExprNode, least: number): string =>
    precedenceOf(inner) < least || (inner.kind === "binary" && inner.operator === "??")
      ? `(${text(inner)})`
      : text(inner);
  switch (node.kind) {
    case "literal":
      return literalText(node.value);
    case "name":
      return node.name;
    case "pointer":
      return node.name === "" ? item : `#${node.name}`;
    case "list":
      return `[${list(node.items)}]`;
    case "map":
      return `{${node.entries.map(([key, value]) => `(${text(key)}): ${text(value)}`).join(", ")}}`;
    case "unary":
      return node.operator + operand(node.operand, Infinity);
    case "binary": {
      const own = precedenceOf(node);
      const left = isComparison(node) || node.operator === "**" ? own + 1 : own;
      return `${operand(node.left, left)} ${node.operator} ${operand(node.right, own + 1)}`;
    }
    case "conditional":
      return `${operand(node.test, 1)} ? ${operand(node.then, 1)} : ${operand(node.otherwise, 1)}`;
    case "member": {
      const base = operand(node.base, Infinity) + (node.optional ? "?." : node.dotted ? "." : "");
      return node.dotted && node.key.kind === "literal" ? base + String(node.key.value) : `${base}[${text(node.key)}]`;
    }
    case "method":
      return `${operand(node.base, Infinity)}${node.optional ? "?." : "."}${node.name}(${list(node.args)})`;
    case "slice":
      return `${operand(node.base, Infinity)}[${text(node.from)}:${text(node.to)}]`;
    case "call":
      return `${node.name}(${list(node.args)})`;
    case "loop": {
      const args = [text(node.list), node.predicate && expressionText(node.predicate), text(node.extra)];
      return `${node.name}(${args.filter(Boolean).join(", ")})`;
    }
    case "let":
      return `let ${node.name} = ${operand(node.value, 1)}; ${text(node.body)}`;
    case "sequence":
      return `${operand(node.before, 1)}; ${text(node.last)}`;
  }
}

/** An element of a list, as in `result[1]`. With `*` it stands for each of them. */
export function itemText(list: ExprNode, index: number | "*", item?: string): string {
  const text = expressionText(list, item);
  return `${precedenceOf(list) < Infinity ? `(${text})` : text}[${index}]`;
}

const COMPARISONS = ["==", "!=", "<", "<=", ">", ">=", "in", "matches", "contains", "startsWith", "endsWith"];

export function isComparison(node: ExprNode): boolean {
  return node.kind === "binary" && COMPARISONS.includes(node.operator);
}

function literalText(value: Literal): string {
  if (typeof value === "number") return /^\d+$/.test(String(value)) ? `${value}.0` : String(value);
  return typeof value === "string" ? JSON.stringify(value) : value === null ? "nil" : String(value);
}

/** A value in a few words. Text keeps its quotes, so that `"1.20"` is not taken for a number. */
export function valueText(value: Value, limits: readonly number[] = []): string {
  if (typeof value === "number") return numberText(value, limits);
  if (typeof value === "string") return quoted(value);
  if (value instanceof Time) return timeText(Number(value.sinceEpoch) / NANOSECONDS_PER_MILLISECOND);
  if (value instanceof Duration) return formatDuration(Number(value.nanoseconds) / NANOSECONDS_PER_MILLISECOND);
  if (value instanceof List) return `[${someOf(value.items, (item) => shallowText(item, limits))}]`;
  if (value instanceof Dictionary)
    return `{${someOf([...value.entries], ([key, item]) => `${key}: ${shallowText(item, limits)}`)}}`;
  return value === null ? "nil" : String(typeof value === "boolean" ? value : numericOf(value));
}

function shallowText(value: Value, limits: readonly number[]): string {
  return value instanceof List ? "[…]" : value instanceof Dictionary ? "{…}" : valueText(value, limits);
}

function timeText(at: number): string {
  return Number.isNaN(new Date(at).getTime()) ? "a time out of range" : timestamp(at);
}

function someOf<Item>(items: readonly Item[], text: (item: Item) => string): string {
  const shown = truncate(items.slice(0, MAX_ITEMS).map(text).join(", "), MAX_VALUE_CHARS);
  return items.length > MAX_ITEMS ? `${shown}, and ${items.length - MAX_ITEMS} more` : shown;
}

/** Four figures, or as many more as it takes to stay on the same side of each of `limits`. */
export function numberText(number: number, limits: readonly number[] = []): string {
  if (!Number.isFinite(number)) return formatFloat(number);
  const size = Math.abs(number);
  let figures = size < 1e15 ? Math.max(4, Math.floor(Math.log10(size)) + 1) : 4;
  const crosses = (limit: number): boolean =>
    Number.isFinite(limit) && Math.sign(Number(number.toPrecision(figures)) - limit) !== Math.sign(number - limit);
  // A rate of 0.99999 is not 1, whatever the conditions are.
  while (figures < 17 && [1, ...limits].some(crosses)) figures++;
  return String(Number(number.toPrecision(figures)));
}
