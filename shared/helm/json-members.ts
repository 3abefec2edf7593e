/** Where a value stands in a JSON text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

const SPACE = /[ \t\r\n]*/y;

/**
 * Finds some members of a JSON object without parsing any. A release is mostly its chart and its values, which we
 * neither need nor may alter, and a round trip through JavaScript would round their large numbers.
 *
 * Gives `undefined` unless `within` holds exactly one object whose strings and brackets close.
 */
export function findMembers(
  text: string,
  names: readonly string[],
  within: Span = { start: 0, end: text.length },
): Map<string, Span> | undefined {
  const members = new Map<string, Span>();
  let at = pastSpace(text, within.start);
  if (text[at] !== "{") return undefined;
  do {
    at = pastSpace(text, at + 1);
    const keyEnd = text[at] === '"' ? endOfString(text, at) : undefined;
    if (keyEnd === undefined) return undefined;
    const colon = pastSpace(text, keyEnd);
    const end = text[colon] === ":" ? endOfValue(text, colon + 1) : undefined;
    if (end === undefined) return undefined;
    const name = text.slice(at + 1, keyEnd - 1);
    if (names.includes(name)) members.set(name, { start: colon + 1, end });
    at = end;
  } while (text[at] === ",");
  return text[at] === "}" && pastSpace(text, at + 1) === within.end ? members : undefined;
}

function pastSpace(text: string, at: number): number {
  SPACE.lastIndex = at;
  return SPACE.test(text) ? SPACE.lastIndex : at;
}

/** Returns the offset just past the string's closing quote. */
function endOfString(text: string, opening: number): number | undefined {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return undefined;
}

/** Returns the offset of the comma or bracket that follows the value. */
function endOfValue(text: string, start: number): number | undefined {
  for (let at: number | undefined = start, depth = 0; at !== undefined && at < text.length;) {
    const character: string = text.charAt(at);
    const closes = character === "}" || character === "]";
    if (depth === 0 && (closes || character === ",")) return at;
    if (closes) depth--;
    else if (character === "{" || character === "[") depth++;
    at = character === '"' ? endOfString(text, at) : at + 1;
  }
  return undefined;
}
