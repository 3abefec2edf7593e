import { ConditionError, unsupported } from "./errors.ts";
import { EXPR_LIMITS } from "./limits.ts";

/** A symbol is an operator, a bracket or a keyword. `text` is as it was written. */
export type Token = { readonly text: string; readonly at: number } & Readonly<
  { kind: "symbol" | "name" | "pointer" | "end" } | { kind: "literal"; value: bigint | number | string }
>;

const KEYWORDS = new Set("not and or in matches contains startsWith endsWith let if else".split(" "));
const WORD = String.raw`[\p{L}\p{Nd}_$]`;
const TOKEN = new RegExp(
  [
    String.raw`(?<blank>\p{White_Space}+|//[^\n]*|/\*[^]*?\*/)`,
    // Letters that touch a number are taken with it, so that `5m` is refused as a whole.
    String.raw`(?<number>0[xXoObB]${WORD}*|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][+-]?)?${WORD}*)`,
    String.raw`(?<quoted>"(?:[^"\\\n]|\\[^\n])*"|'(?:[^'\\\n]|\\[^\n])*')`,
    "(?<raw>`(?:[^`]|``)*`)",
    `(?<pointer>#${WORD}*)`,
    `(?<word>${WORD}+)`,
    String.raw`(?<symbol>\?[.?]?|\|\|?|::?|\.\.?|[&!=*<>][&=*]?|/(?!\*)|[()[\]{},;%+^-])`,
  ].join("|"),
  "guy",
);

export function tokenize(text: string): Token[] {
  if (text.length > EXPR_LIMITS.characters) {
    throw new ConditionError(`the expression is longer than ${EXPR_LIMITS.characters} characters`);
  }
  const tokens: Token[] = [];
  let end = 0;
  for (const { 0: written, index: at, groups = {} } of text.matchAll(TOKEN)) {
    end = at + written.length;
    const place = { text: written, at };
    if (groups.number) tokens.push({ ...place, kind: "literal", value: numberIn(written, at) });
    else if (groups.quoted) tokens.push({ ...place, kind: "literal", value: unquote(written, at) });
    else if (groups.raw) tokens.push({ ...place, kind: "literal", value: written.slice(1, -1).replaceAll("``", "`") });
    else if (groups.pointer) tokens.push({ ...place, kind: "pointer" });
    else if (groups.symbol || KEYWORDS.has(written)) tokens.push({ ...place, kind: "symbol" });
    else if (/^b["']$/i.test(text.slice(at, at + 2))) throw unsupported("a bytes literal", at);
    else if (groups.word) tokens.push({ ...place, kind: "name" });
  }
  if (end < text.length) throw new ConditionError(whyUnreadable(text.slice(end)), end);
  return tokens;
}

function whyUnreadable(rest: string): string {
  if (rest.startsWith("/*")) return "unclosed comment";
  if (/^["'`]/.test(rest)) return "literal not terminated";
  const code = (rest.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const visible = /^\P{C}/u.exec(rest);
  return `unrecognized character: U+${code}${visible ? ` '${visible[0]}'` : ""}`;
}

function numberIn(written: string, at: number): bigint | number {
  const digits = written.replaceAll("_", "");
  if (/^(\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/i.test(digits)) {
    if (BigInt(digits) < 2n ** 63n) return BigInt(digits);
  } else if (/^[\d.]+(e[+-]?\d+)?$/i.test(digits)) {
    if (Number.isFinite(Number(digits))) return Number(digits);
  } else {
    throw new ConditionError(`bad number syntax: "${written}"`, at);
  }
  throw new ConditionError(`the number ${written} is out of range`, at);
}

const ESCAPE = /\\([0-3][0-7]{2}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,6}\}|U[\da-fA-F]{8}|[^])/g;
const NAMED_ESCAPES = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));

function unquote(written: string, at: number): string {
  const body = written.slice(1, -1).replaceAll("\r", "\n");
  return body.replace(ESCAPE, (whole, escape: string) => {
    if (escape === "\\" || written.startsWith(escape)) return escape;
    const named = NAMED_ESCAPES.get(escape);
    if (named !== undefined) return named;
    const code = /^\d{3}/.test(escape) ? parseInt(escape, 8) : parseInt(escape.slice(1).replace("{", ""), 16);
    if (code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)) return String.fromCodePoint(code);
    throw new ConditionError(`invalid char escape ${whole}. Double the backslash, or quote with backticks`, at);
  });
}
