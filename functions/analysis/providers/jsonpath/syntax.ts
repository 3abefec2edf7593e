/** kubectl's JSONPath: text, with `{paths}` in it and `{range path}...{end}` around parts of it. */
export type Template = readonly Part[];

export type Part =
  | { readonly type: "path"; readonly path: Path }
  | { readonly type: "range"; readonly path: Path; readonly body: Template };

/** Each step maps the list of values so far to a new list. */
export type Path = readonly Step[];

export type Step =
  | { readonly type: "literal"; readonly value: string | number | boolean }
  | { readonly type: "field"; readonly name: string }
  | { readonly type: "children" }
  | { readonly type: "descendants" }
  | { readonly type: "index"; readonly index: number }
  | { readonly type: "slice"; readonly start?: number; readonly end?: number; readonly step?: number }
  | { readonly type: "union"; readonly paths: readonly Path[] }
  | { readonly type: "having"; readonly path: Path }
  | { readonly type: "where"; readonly left: Path; readonly operator: Operator; readonly right: Path };

export const OPERATORS = ["==", "!=", "<", "<=", ">", ">="] as const;
export type Operator = (typeof OPERATORS)[number];
