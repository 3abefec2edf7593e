import type { HookManifest } from "./manifest.ts";

const HIDDEN = "[hidden]";
/** Hiding shorter values, such as "sh" or "Never", would garble the words around them. */
const MIN_HIDDEN_CHARS = 6;
/** How the API server quotes what it refuses: text, which may have been cut off, or a whole structure. */
const QUOTED_VALUE = /((?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*(?:"|\\?$)|\S*[{[].*)/gs;

/** The API server and admission webhooks quote the manifests that they refuse, and those hold a release's values. */
export function redact(message: string, { apiVersion, kind, metadata, ...body }: HookManifest): string {
  const { name, namespace, ...rest } = metadata;
  const values = textsIn([rest, body])
    // The hook's own name and place are known, and the message needs them.
    .filter((value) => value.length >= MIN_HIDDEN_CHARS && !name.includes(value) && value !== namespace)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  return values.reduce((text, value) => text.replaceAll(value, HIDDEN), message.replace(QUOTED_VALUE, `$1${HIDDEN}`));
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
