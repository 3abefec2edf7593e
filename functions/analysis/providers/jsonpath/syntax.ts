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
