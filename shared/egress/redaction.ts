import { truncate } from "../base/text.ts";

const QUOTED_LENGTH = 300;
/** Only the start of a reply is quoted, but a secret that begins there must be seen whole. */
const SEARCHED_LENGTH = 64 * 1024;
/** Hiding every "1" or "on" would hide no secret, and would garble the message. */
const MIN_SECRET_CHARS = 4;
/** A URL inside JSON inside a web page has been escaped three times. */
const MAX_ESCAPINGS = 3;

type Span = readonly [start: number, end: number];

/** The credentials of one call. A server may echo them in an error, and errors are stored on the run. */
export class Redaction {
  readonly #secrets = new Set<string>();

  add(...secrets: readonly (string | undefined)[]): void {
    for (const secret of secrets.map((given) => given?.trim() ?? "")) {
      // A form has "+" for a space, and a secret that holds escapes of its own may come back without them.
      const forms = [secret, secret.replaceAll(" ", "+"), secret.replaceAll("+", " "), unescaped(secret).text];
      for (const form of forms) if (form.length >= MIN_SECRET_CHARS) this.#secrets.add(form);
    }
  }

  /** Any header may be a credential. So may the part after `Bearer` or the like. */
  addHeaders({ "content-type": _type, accept: _accept, ...headers }: Readonly<Record<string, string>>): void {
    for (const value of Object.values(headers)) this.add(value, /^\S+ +(.*)$/.exec(value)?.[1]);
  }

  hide(text: string): string {
    if (this.#secrets.size === 0) return text;
    let hidden = "";
    let shownFrom = 0;
    for (const [start, end] of this.#spansIn(text, MAX_ESCAPINGS).sort(([a], [b]) => a - b)) {
      if (start >= shownFrom) hidden += `${text.slice(shownFrom, start)}*****`;
      shownFrom = Math.max(shownFrom, end);
    }
    return hidden + text.slice(shownFrom);
  }

  quote(text: string): string {
    const oneLine = this.hide(text.trimStart().slice(0, SEARCHED_LENGTH)).replace(/[\s\p{Cc}]+/gu, " ");
    return truncate(oneLine.trim(), QUOTED_LENGTH);
  }

  /** Where the secrets are in the text, as it is and with its escapes undone. */
  #spansIn(text: string, escapings: number): Span[] {
    const spans: Span[] = [];
    for (const secret of this.#secrets) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length))
        spans.push([at, at + secret.length]);
    }
    const inner = escapings > 0 ? unescaped(text) : undefined;
    if (!inner || inner.text === text) return spans;
    const escaped = this.#spansIn(inner.text, escapings - 1);
    return spans.concat(escaped.map(([start, end]) => [inner.offsetOf(start), inner.offsetOf(end)]));
  }
}

/** Of a secret that is a URL, each part that a server or a message may show alone. Any other secret has none. */
export function urlParts(secret: string): string[] {
  const text = secret.trim();
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) return [];
  const { origin, host, hostname, username, password, pathname, search, hash } = new URL(text);
  const values = search.split(/[?&]/).map((parameter) => parameter.slice(parameter.indexOf("=") + 1));
  const parts = [origin + pathname, host, hostname, username, password, pathname + search, pathname, hash.slice(1)];
  return [...parts, ...pathname.split("/"), ...values].filter((part) => part !== "true" && part !== "false");
}

/** One character as a URL, JSON or HTML escapes it. In a URL it is one to four bytes of UTF-8. */
const ESCAPE =
  /%[0-7][\da-f]|%[cd][\da-f]%[\da-f]{2}|%e[\da-f](?:%[\da-f]{2}){2}|%f[\da-f](?:%[\da-f]{2}){3}|\\u[\da-f]{4}|\\x[\da-f]{2}|\\["'\\/bfnrt]|&#x[\da-f]{1,4};|&#\d{1,5};|&(?:amp|lt|gt|quot|apos);/gi;

const NAMED: Readonly<Record<string, string>> = {
  ...{ "\\b": "\b", "\\f": "\f", "\\n": "\n", "\\r": "\r", "\\t": "\t" },
  ...{ "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'" },
};

function characterOf(escape: string): string {
  if (escape.startsWith("%")) return Buffer.from(escape.replaceAll("%", ""), "hex").toString();
  const [, hex, decimal] = /^(?:\\u|\\x|&#x)([\da-f]+)|^&#(\d+)/i.exec(escape) ?? [];
  if (hex ?? decimal) return String.fromCharCode(hex ? parseInt(hex, 16) : Number(decimal));
  return NAMED[escape.toLowerCase()] ?? escape.slice(1);
}

/** The text with one layer of escapes undone, and the way from an offset in it back to the text that was given. */
function unescaped(given: string): { text: string; offsetOf(offset: number): number } {
  let offsets: number[] | undefined;
  function allOffsets(): number[] {
    const all: number[] = [];
    let next = 0;
    for (const { 0: escape, index } of given.matchAll(ESCAPE)) {
      while (next < index) all.push(next++);
      all.push(...Array<number>(characterOf(escape).length).fill(index));
      next += escape.length;
    }
    while (next < given.length) all.push(next++);
    return all;
  }
  return {
    text: given.replace(ESCAPE, characterOf),
    offsetOf: (offset) => (offsets ??= allOffsets())[offset] ?? given.length,
  };
}
