import type { ProviderVerdict, Metadata, Reading } from "./provider.ts";
import { formatFloat, htmlSafe } from "../../../shared/expr/format.ts";

/** Real replies are a few levels deep, and whatever walks a result recurses. */
const MAX_DEPTH = 200;

export function reading(result: unknown, value: string, metadata?: Metadata): Reading {
  return { type: "reading", result, value, noData: isNoData(result), ...(metadata && { metadata }) };
}

export function withWarning<Result extends { readonly metadata?: Metadata }>(result: Result, warning: string): Result {
  const warnings = [warning, result.metadata?.warnings].filter(Boolean).join("; ");
  return { ...result, metadata: { ...result.metadata, warnings } };
}

/** The result for no data, from a provider for which Argo treats no data as an Error. */
export function noDataError(message: string, metadata?: Metadata): ProviderVerdict {
  return { type: "judged", phase: "Error", message, noData: true, ...(metadata && { metadata }) };
}

/** A ratio with no traffic is 0/0, so NaN is how "no data" most often looks. */
function isNoData(result: unknown): boolean {
  const isNothing = (value: unknown): boolean => value === null || Number.isNaN(value);
  return Array.isArray(result) ? result.every(isNothing) : isNothing(result);
}

/** A reading of JSON from a query language, where no data is a document with only nulls and empty lists in it. */
export function documentReading(result: unknown): Reading {
  const isHollow = (value: unknown): boolean =>
    value === null || (typeof value === "object" && Object.values(value).every(isHollow));
  return { ...reading(result, goJson(result)), noData: isHollow(result) };
}

/** As `strconv.FormatFloat(value, 'f', -1, 64)`: the shortest digits, and never an exponent. */
export function plainFloat(value: number): string {
  if (!Number.isFinite(value)) return formatFloat(value);
  const [mantissa = "", exponent = "0"] = Math.abs(value).toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const point = Number(exponent) + 1;
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  if (point <= 0) return `${sign}0.${"0".repeat(-point)}${digits}`;
  return (
    sign + (point >= digits.length ? digits.padEnd(point, "0") : `${digits.slice(0, point)}.${digits.slice(point)}`)
  );
}

/** As `%.2f`, for two decimals. */
export function fixedFloat(value: number, decimals: number): string {
  return Number.isFinite(value) ? value.toFixed(decimals) : formatFloat(value);
}

/** As `json.Marshal`: keys in order, and the characters that matter to HTML escaped. */
export function goJson(value: unknown): string {
  return htmlSafe(sortedJson(value, 0));
}

function sortedJson(value: unknown, depth: number): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (depth === MAX_DEPTH) throw new Error(`the reply is nested more than ${MAX_DEPTH} levels deep`);
  if (Array.isArray(value)) return `[${value.map((item) => sortedJson(item, depth + 1)).join(",")}]`;
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${sortedJson(member, depth + 1)}`).join(",")}}`;
}
