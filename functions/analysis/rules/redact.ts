import { Redaction, urlParts } from "../../../shared/egress/redaction.ts";
import type { Measurement } from "../../../shared/kinds/analysis-run/status.ts";

export const MASK = "*****";
const MIN_SECRET_PREFIX_CHARS = 8;

/** Masks secrets in every text that a provider or a condition had a hand in. Argo masks only the message. */
export function redacted(measurement: Measurement, secrets: readonly string[]): Measurement {
  if (secrets.length === 0) return measurement;
  const hideWhole = masking(secrets);
  const hide = masking([...secrets, ...secrets.flatMap(urlParts)]);
  const { value, message, reason, metadata, compared = {} } = measurement;
  // A reply may echo a secret that is a number.
  const holdsSecret = Object.values(compared).some((number) => hide(String(number)) !== String(number));
  // A provider finds its Job again by the metadata, and the Job's name may share a word with a secret URL.
  const hidden = ([key, text]: [string, string]): [string, string] => [
    key,
    key === "warnings" ? hide(text) : hideWhole(text),
  ];
  return {
    ...measurement,
    value: value && hide(value),
    message: message && hide(message),
    reason: reason && hide(reason),
    compared: holdsSecret ? undefined : measurement.compared,
    metadata: metadata && Object.fromEntries(Object.entries(metadata).map(hidden)),
  };
}

function masking(secrets: readonly string[]): (text: string) => string {
  const redaction = new Redaction();
  redaction.add(...secrets.flatMap((secret) => [secret, Buffer.from(secret.trim()).toString("base64")]));
  return (text) => redaction.hide(secrets.reduce(maskTruncatedSecret, text));
}

/** A quotation that was shortened may end in the first part of a secret. */
function maskTruncatedSecret(text: string, secret: string): string {
  const start = secret.trim().slice(0, MIN_SECRET_PREFIX_CHARS);
  if (start.length < MIN_SECRET_PREFIX_CHARS) return text;
  const masked = (quotation: string): string => {
    let from = quotation.indexOf(start, quotation.length - secret.length);
    while (from >= 0 && !secret.trim().startsWith(quotation.slice(from))) from = quotation.indexOf(start, from + 1);
    return from < 0 ? quotation : quotation.slice(0, from) + MASK;
  };
  const pieces = text.split("…");
  return [...pieces.slice(0, -1).map(masked), ...pieces.slice(-1)].join("…");
}
