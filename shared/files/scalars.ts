import type { Scalar } from "yaml";
import type { Path } from "../errors.ts";

/** Fields that hold text wherever we read them. Unquoted, `1.10` there is still "1.10" and `0123` still "0123". */
const TEXT_FIELDS = new Set(
  `account app body clientId clientSecret context freight group instanceId key metricName name namespace password
   query release revision stage tag templateName username value`.split(/\s+/),
);
/** Likewise, for everything directly inside these. */
const TEXT_COLLECTIONS = new Set([
  "annotations",
  "desiredRevisions",
  "labels",
  "namespaces",
  "revisions",
  "stringData",
]);
/** Inside these is someone else's JSON, where a `value` may well be a number. */
const OPAQUE_FIELDS = new Set(["jsonBody", "plugin"]);

/** A scalar as its author meant it. Where YAML 1.1 and 1.2 differ, that is how Kubernetes reads it. */
export function scalarValue(scalar: Scalar, path: Path): unknown {
  const { value, source } = scalar;
  if (scalar.type !== "PLAIN" || scalar.tag !== undefined || source === undefined || value === null) return value;
  if (holdsText(path)) return source;
  if (/^(?:[Yy]es|YES|[Oo]n|ON)$/.test(source)) return true;
  if (/^(?:[Nn]o|NO|[Oo]ff|OFF)$/.test(source)) return false;
  return /^0[0-7]+$/.test(source) ? parseInt(source, 8) : value;
}

function holdsText(path: Path): boolean {
  const named = TEXT_FIELDS.has(String(path.at(-1))) || TEXT_COLLECTIONS.has(String(path.at(-2)));
  return named && !path.some((part) => OPAQUE_FIELDS.has(String(part)));
}
