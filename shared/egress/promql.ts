const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*/g;
const PLACEHOLDER = /\{\{[^{}]*\}\}/g;
const NUMBER = /(?<![\w:])\.?\d[\w.]*/g;
/** The words that can stand in an expression whose value is a scalar. */
const SCALAR_WORD = /\b(?:bool|atan2|inf|nan|time|pi)\b/gi;

/**
 * Whether PromQL gives a scalar or series, told from its text. It is `undefined` where a `{{placeholder}}` could make
 * it either. An operator gives series if one of its sides does, so one selector outside `scalar()` settles it.
 */
export function expressionType(query: string): "scalar" | "series" | undefined {
  const outside = withoutScalarCalls(query.replace(STRING_OR_COMMENT, " "));
  const known = outside.replace(PLACEHOLDER, "0").replace(NUMBER, " ").replace(SCALAR_WORD, " ");
  if (/[A-Za-z_:{]/.test(known)) return "series";
  return outside.includes("{{") ? undefined : "scalar";
}

function withoutScalarCalls(text: string): string {
  let kept = "";
  let depth = 0;
  for (const token of text.split(/(\bscalar\s*\(|[()])/)) {
    if (depth === 0 && !/^scalar\s*\($/.test(token)) kept += token;
    else if (token.endsWith("(")) depth++;
    else if (token === ")") depth--;
  }
  return kept;
}
