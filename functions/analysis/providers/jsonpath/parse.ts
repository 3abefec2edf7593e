/** kubectl's JSONPath: text, with `{paths}` in it and `{range path}...{end}` around parts of it. */
export type JsonPathTemplate = readonly TemplatePart[];

export type TemplatePart =
  | { readonly type: "path"; readonly path: JsonPath }
  | { readonly type: "range"; readonly path: JsonPath; readonly body: JsonPathTemplate };

/** Each step maps the list of values so far to a new list. */
export type JsonPath = readonly PathStep[];

export type PathStep =
  | { readonly type: "literal"; readonly value: string | number | boolean }
  | { readonly type: "field"; readonly name: string }
  | { readonly type: "children" }
  | { readonly type: "descendants" }
  | { readonly type: "index"; readonly index: number }
  | { readonly type: "slice"; readonly start?: number; readonly end?: number; readonly step?: number }
  | { readonly type: "union"; readonly paths: readonly JsonPath[] }
  | { readonly type: "having"; readonly path: JsonPath }
  | { readonly type: "where"; readonly left: JsonPath; readonly operator: Operator; readonly right: JsonPath };

export const OPERATORS = ["==", "!=", "<", "<=", ">", ">="] as const;
export type Operator = (typeof OPERATORS)[number];

const LONGEST = 2048;

const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const NAME = String.raw`(?:\\[^]|[^ \t\r\n.,[\]$@{}\\])*`;

/** The forms of a step, in the order in which they are tried. */
const STEPS: readonly (readonly [RegExp, (inner: string) => PathStep[]])[] = [
  // `$` and `@` both mean "here", which is where a path starts anyway.
  [/([ $@]+)/y, () => []],
  [new RegExp(String.raw`\[\?\(((?:${QUOTED}|[^)"'\n])*)\)\]`, "y"), (condition) => [filter(condition)]],
  [/\[(?!\?\()([^\]\n]*)\]/y, subscript],
  [new RegExp(String.raw`\.\.((?=[\p{L}\p{Nd}_])${NAME})`, "uy"), (name) => [{ type: "descendants" }, field(name)]],
  [/(\.\.)/y, () => [{ type: "descendants" }]],
  [new RegExp(String.raw`\.(?!\.)(${NAME})`, "y"), (name) => [field(name)]],
  [new RegExp(`(${QUOTED})`, "y"), (text) => [{ type: "literal", value: unquote(text) }]],
  [/([+-]?(?:\d+\.?\d*|\.\d+))(?![\d.])/y, (digits) => [{ type: "literal", value: Number(digits) }]],
  [/(true|false)\b/y, (word) => [{ type: "literal", value: word === "true" }]],
];

export function parseTemplate(source: string): JsonPathTemplate {
  if (source.length > LONGEST) throw new Error(`is longer than ${LONGEST} characters`);
  const root: TemplatePart[] = [];
  const enclosing: TemplatePart[][] = [];
  let parts = root;
  for (let rest = source; rest !== "";) {
    const [text] = /^[^{]+/.exec(rest) ?? [];
    if (text !== undefined) {
      parts.push({ type: "path", path: [{ type: "literal", value: text }] });
      rest = rest.slice(text.length);
      continue;
    }
    const [opening = "", keyword] = /^\{(?: *(range|end)\b)?/.exec(rest) ?? [];
    const { path, after } = leadingPath(rest.slice(opening.length));
    if (!after.startsWith("}")) throw unexpected(after);
    rest = after.slice(1);

    if (keyword === "range") {
      const body: TemplatePart[] = [];
      parts.push({ type: "range", path, body });
      enclosing.push(parts);
      parts = body;
    } else if (keyword === "end") {
      const outer = enclosing.pop();
      if (!outer) throw new Error("{end} has no {range}");
      parts = outer;
    } else parts.push({ type: "path", path });
  }
  return root;
}

/** As many steps as the text starts with. */
function leadingPath(text: string): { path: JsonPath; after: string } {
  const path: PathStep[] = [];
  let at = 0;
  for (;;) {
    const [match] = STEPS.flatMap(([pattern, build]) => {
      pattern.lastIndex = at;
      const [whole, inner = ""] = pattern.exec(text) ?? [];
      return whole === undefined ? [] : { whole, inner, build };
    });
    if (!match) return { path, after: text.slice(at) };
    const steps = match.build(match.inner);
    if (steps[0]?.type === "descendants" && path.at(-1)?.type === "descendants") throw new Error('".." follows ".."');
    path.push(...steps);
    at += match.whole.length;
  }
}

function wholePath(text: string): JsonPath {
  const { path, after } = leadingPath(text);
  if (after !== "") throw unexpected(after);
  return path;
}

function unexpected(rest: string): Error {
  if (rest === "") return new Error('a "{" is not closed');
  const hint = /^\w/.test(rest) ? ". A field starts with a dot, and text needs quotes" : "";
  return new Error(`cannot be read from ${JSON.stringify(rest.slice(0, 20))}${hint}`);
}

function field(name: string): PathStep {
  return name === "*" ? { type: "children" } : { type: "field", name: name.replaceAll("\\", "") };
}

function subscript(inner: string): PathStep[] {
  if (inner.includes(",")) return [{ type: "union", paths: inner.split(",").map((one) => subscript(one.trim())) }];
  // As in kubectl, `['a.b']` is `.a.b`. A dot in a key is written `\.`.
  const [, key] = /^'([^']*)'$/.exec(inner) ?? [];
  if (key !== undefined) return [...wholePath(`.${key}`)];
  if (inner === "*") return [{ type: "slice" }];
  if (!/^(-?\d+)?(:(-?\d+)?){0,2}$/.test(inner)) {
    throw new Error(`[${inner}] is not an index, a slice, or a key in single quotes`);
  }
  const [start, end, step] = inner.split(":").map((bound) => (bound === "" ? undefined : Number(bound)));
  return [inner.includes(":") ? { type: "slice", start, end, step } : { type: "index", index: start ?? 0 }];
}

function filter(condition: string): PathStep {
  const [, left, written, right] = /^([^!<>=]+)([!<>=]+)(.+)$/.exec(condition) ?? [];
  if (left === undefined || right === undefined) return { type: "having", path: wholePath(condition) };
  const operator = OPERATORS.find((known) => known === written);
  if (!operator) throw new Error(`a filter compares with one of ${OPERATORS.join(" ")}`);
  return { type: "where", left: wholePath(left), operator, right: wholePath(right) };
}

const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function unquote(quoted: string): string {
  return quoted.slice(1, -1).replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/g, (escape, code: string) => {
    if (code.length > 1) return String.fromCharCode(parseInt(code.slice(1), 16));
    const character = code === "\\" || quoted.startsWith(code) ? code : ESCAPES[code];
    if (character === undefined) throw new Error(`${escape} is not an escape`);
    return character;
  });
}
