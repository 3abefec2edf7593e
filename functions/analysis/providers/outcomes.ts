import { goJson } from "./go-format.ts";
import type { ProviderVerdict, Metadata, Reading } from "./provider.ts";

export function reading(result: unknown, value: string, metadata?: Metadata): Reading {
  return { type: "reading", result, value, noData: isNoData(result), ...(metadata && { metadata }) };
}

/** No data, from a provider for which Argo makes that an Error. */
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
