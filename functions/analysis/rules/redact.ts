import { Redaction } from "../../../shared/egress/redaction.ts";
import type { Measurement } from "../../../shared/kinds/analysis-run/status.ts";
import { htmlSafe } from "../../../shared/expr/format.ts";

export const MASK = "*****";
const MIN_SECRET_PREFIX_CHARS = 8;

/** Masks secrets in every text that a provider or a condition had a hand in. Argo masks only the message. */
export function redacted(measurement: Measurement, secrets: readonly string[]): Measurement {
  if (secrets.length === 0) return measurement;
  const redaction = new Redaction();
  redaction.add(...secrets.flatMap(encodings));
  const hide = (text: string): string => secrets.reduce(maskTruncatedSecret, redaction.hide(text));
  const { value, message, metadata } = measurement;
  return {
    ...measurement,
    value: value && hide(value),
    message: message && hide(message),
    metadata: metadata && Object.fromEntries(Object.entries(metadata).map(([key, text]) => [key, hide(text)])),
  };
}

/** A quotation that was shortened may end in the first part of a secret. */
function maskTruncatedSecret(text: string, secret: string): string {
  const start = secret.trim().slice(0, MIN_SECRET_PREFIX_CHARS);
  const from = start.length === MIN_SECRET_PREFIX_CHARS ? text.indexOf(start) : -1;
  const to = text.indexOf("…", from);
  const isStump = from >= 0 && to >= 0 && secret.trim().startsWith(text.slice(from, to));
  return isStump ? text.slice(0, from) + MASK + text.slice(to) : text;
}

/** The forms in which a secret comes back from a server that echoes a URL, a header or JSON. */
function encodings(secret: string): string[] {
  const bytes = Buffer.from(secret.trim());
  const text = bytes.toString();
  const inJson = JSON.stringify(text).slice(1, -1);
  return [secret, inJson, htmlSafe(inJson), encodeURI(text), encodeURIComponent(text), bytes.toString("base64")];
}
