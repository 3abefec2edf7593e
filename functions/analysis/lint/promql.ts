// Reads PromQL with Prometheus' own grammar. Only the linter loads this file, so no function's bundle has the grammar.

import type { SyntaxNode } from "@lezer/common";
import { parser } from "@prometheus-io/lezer-promql";
import { quoted } from "../../../shared/base/text.ts";
import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";

export type QueryReading =
  /** No server would accept it. */
  | { readonly is: "broken"; readonly cause: string }
  /** Prometheus would refuse it, and it has nothing that we know from another dialect. */
  | { readonly is: "doubtful"; readonly cause: string }
  /** It is in another dialect, or an argument could change its meaning. */
  | { readonly is: "unknown" }
  | { readonly is: "parsed"; readonly shape: Shape };

/** What can be said of an expression's value without any data. */
export interface Shape {
  readonly isScalar: boolean;
  /** Whether it reads any series. */
  readonly selects: boolean;
  /** What it gives if no selector matches anything: a number, no series, or `undefined` if we cannot tell. */
  readonly blank?: number | "empty";
  readonly isNeverEmpty: boolean;
  /** The labels in which its series may differ. With none, there is at most one series. */
  readonly varying: readonly string[] | "any";
  /** The labels whose values are known. */
  readonly fixed: Readonly<Record<string, string>>;
}

const STRING_OR_COMMENT = /"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|`[^`]*`|#.*/g;
/** An argument without a value, or a variable that Flux or envsubst fills in. */
const UNKNOWN_TEXT = new RegExp(`${SECRET_PLACEHOLDER}|\\$\\{[^{}]*\\}`, "g");

/** What MetricsQL, Thanos or Prometheus 2 accept, and this grammar does not. */
const DIALECT = new RegExp(
  [
    String.raw`\b(?:default|if|ifnot|keep_metric_names|limit|prefix)\b|\bwith\s*\(|\d(?:i|[KMGT]i?B?)\b|\$__\w*interval`,
    String.raw`[A-Za-z_]\.[A-Za-z_]|,\s*\)|\{[^{}]*\bor\b|\(\s*\*\s*\)`,
    String.raw`\b(?:x(?:rate|increase|delta)|holt_winters|\w+_over_time|histogram(?:_share)?|\w+_(?:prometheus|pure)`,
  ].join("|") +
    String.raw`|(?:range|running|rollup|labels?|topk|bottomk|outliers?|sort_by|bitmap|rand|keep|drop|limit)_\w+` +
    String.raw`|alias|any|buckets_limit|default_rollup|deriv_fast|distinct|geomean|ideriv|integrate|interpolate|lag` +
    String.raw`|lifetime|mad|median|mode|now|outliersk|prometheus_buckets|quantiles|rand|rate_over_sum|remove_resets` +
    String.raw`|rollup|ru|scrape_interval|share|smooth_exponential|sum2|timezone_offset|ttf|union|zscore)\s*\(`,
);

export function readQuery(written: string): QueryReading {
  const query = withLikelyDurations(written);
  // Of the same length, so that an offset in one is an offset in the other.
  const code = query.replace(STRING_OR_COMMENT, (text) => (text.startsWith("#") ? " " : "\0").repeat(text.length));
  if (code.search(UNKNOWN_TEXT) >= 0) return { is: "unknown" };
  const cause = certainFault(code, query);
  if (cause !== undefined) return { is: "broken", cause };

  const tree = parser.parse(query);
  let faultAt: number | undefined;
  tree.iterate({ enter: ({ type, from }) => void (faultAt ??= type.isError ? from : undefined) });
  if (faultAt === undefined) return { is: "parsed", shape: shapeOf(operandsOf(tree.topNode)[0], query, 0) };
  return DIALECT.test(code) ? { is: "unknown" } : { is: "doubtful", cause: `it goes wrong ${near(query, faultAt)}` };
}

/** An argument that is a range or an offset changes nothing that is asked here. */
function withLikelyDurations(query: string): string {
  const unknown = `(?:${UNKNOWN_TEXT.source})[a-z]{0,2}`;
  return query.replace(new RegExp(`(?<=[[:]|offset )${unknown}(?=[\\]:)\\s]|$)(?![^[\\]()"]*")`, "g"), "5m");
}

const OPENERS: Readonly<Record<string, string>> = { ")": "(", "]": "[", "}": "{" };

function certainFault(code: string, query: string): string | undefined {
  const open: number[] = [];
  for (const { 0: mark, index } of code.matchAll(/[()[\]{}"'`]/g)) {
    if (/["'`]/.test(mark)) return `the quote ${near(query, index)} is not closed`;
    if (!(mark in OPENERS)) open.push(index);
    else if (code[open.pop() ?? -1] !== OPENERS[mark]) return `the "${mark}" ${near(query, index)} closes nothing`;
  }
  const unclosed = open.at(-1);
  if (unclosed !== undefined) return `the "${code.charAt(unclosed)}" ${near(query, unclosed)} is not closed`;
  if (/[-+*/%^<>=]$/.test(code.trimEnd())) return "it ends in an operator";
  const bare = /\{[^{}]*?[=~] *\d/.exec(code);
  return bare ? `the label's value ${near(query, bare.index + bare[0].length - 1)} needs quotes` : undefined;
}

function near(query: string, offset: number): string {
  const rest = query.slice(offset).replace(/\s+/g, " ").trim();
  return rest === "" ? "at its end" : `at ${quoted(rest, 30)}`;
}

const MAX_DEPTH = 200;
const OPAQUE: Shape = { isScalar: false, selects: true, isNeverEmpty: false, varying: [], fixed: {} };

function scalar(blank: number | undefined, selects = false): Shape {
  return { isScalar: true, selects, blank, isNeverEmpty: true, varying: [], fixed: {} };
}

function operandsOf(node: SyntaxNode | null): SyntaxNode[] {
  return node?.getChildren("Expr") ?? [];
}

function shapeOf(node: SyntaxNode | undefined, query: string, depth: number): Shape {
  if (!node || depth > MAX_DEPTH) return OPAQUE;
  const text = (part: SyntaxNode | null | undefined): string => (part ? query.slice(part.from, part.to) : "");
  const nodes = operandsOf(node.getChild("FunctionCallBody") ?? node);
  const operands = nodes.map((operand) => shapeOf(operand, query, depth + 1));
  const [first = OPAQUE, second = OPAQUE] = operands;
  const labelsIn = (parent: SyntaxNode | null): string[] =>
    parent?.getChild("GroupingLabels")?.getChildren("LabelName").map(text) ?? [];

  switch (node.name) {
    case "NumberDurationLiteral":
      return scalar(Number.isNaN(Number(text(node))) ? undefined : Number(text(node)));
    case "StringLiteral":
      return scalar(undefined);
    case "VectorSelector": {
      const matchers = node.getChild("LabelMatchers")?.getChildren("UnquotedLabelMatcher") ?? [];
      const equal = matchers.filter((matcher) => text(matcher.getChild("MatchOp")) === "=");
      const fixed = Object.fromEntries(equal.map((one) => [text(one.getChild("LabelName")), text(one.lastChild)]));
      // A name with a colon is a recording rule's, which has most likely aggregated already.
      return {
        ...OPAQUE,
        blank: "empty",
        fixed,
        varying: text(node.getChild("Identifier")).includes(":") ? [] : "any",
      };
    }
    case "UnaryExpr":
      return binary(text(node.firstChild), scalar(0), first);
    case "BinaryExpr": {
      const operator = text(nodes[0] && nextToken(nodes[0])).toLowerCase();
      const matching = node.getChild("MatchingModifierClause");
      if (node.getChild("FillModifier")) return OPAQUE;
      if (operator === "or") return union(first, second);
      const shape = binary(node.getChild("BoolModifier") ? `${operator} bool` : operator, first, second);
      if (matching?.getChild("GroupRight")) return { ...shape, varying: second.varying };
      return matching?.getChild("GroupLeft") ? { ...shape, varying: first.varying } : shape;
    }
    case "AggregateExpr": {
      const modifier = node.getChild("AggregateModifier");
      const grouping = { labels: labelsIn(modifier), without: Boolean(modifier?.getChild("Without")) };
      return aggregate(text(node.firstChild).toLowerCase(), operands.at(-1) ?? OPAQUE, grouping);
    }
    case "FunctionCall":
      return call(text(node.firstChild), operands, nodes.map(text));
    case "MatrixSelector":
    case "SubqueryExpr":
    case "OffsetExpr":
    case "StepInvariantExpr":
    case "ParenExpr":
      return first;
    default:
      return OPAQUE;
  }
}

function nextToken({ nextSibling: next }: SyntaxNode): SyntaxNode | null {
  return next?.name === "LineComment" ? nextToken(next) : next;
}

const ARITHMETIC: Readonly<Partial<Record<string, (a: number, b: number) => number>>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "^": (a, b) => a ** b,
  clamp_min: Math.max,
  clamp_max: Math.min,
};

const COMPARISONS: Readonly<Partial<Record<string, (a: number, b: number) => boolean>>> = {
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

function binary(operator: string, left: Shape, right: Shape): Shape {
  const keepsLeft = operator === "and" || operator === "unless" || right.isScalar;
  const isSingle = ({ isScalar, varying }: Shape): boolean => !isScalar && varying.length === 0;
  const { varying, fixed } = !keepsLeft && (left.isScalar || isSingle(right)) ? right : left;
  const filters = operator in COMPARISONS || operator === "and" || operator === "unless";
  return {
    isScalar: left.isScalar && right.isScalar,
    selects: left.selects || right.selects,
    blank: blankOf(operator, left, right),
    isNeverEmpty: !filters && left.isNeverEmpty && right.isNeverEmpty,
    varying,
    fixed,
  };
}

function blankOf(operator: string, left: Shape, { blank: b }: Shape): Shape["blank"] {
  const { blank: a } = left;
  if (operator === "unless" && b === "empty") return a;
  if (a === "empty" || b === "empty") return "empty";
  if (a === undefined || b === undefined) return undefined;
  if (operator === "and" || operator === "unless") return operator === "and" ? a : "empty";
  const holds = COMPARISONS[operator.replace(" bool", "")]?.(a, b);
  if (holds === undefined) return ARITHMETIC[operator]?.(a, b);
  if (operator.endsWith("bool")) return Number(holds);
  if (!holds) return "empty";
  return left.isScalar ? b : a;
}

function union(left: Shape, right: Shape): Shape {
  const differing = Object.keys(left.fixed).filter(
    (label) => (right.fixed[label] ?? left.fixed[label]) !== left.fixed[label],
  );
  const [ours, theirs] = [left.varying, right.varying];
  return {
    isScalar: false,
    selects: left.selects || right.selects,
    blank: left.blank === "empty" ? right.blank : left.blank,
    isNeverEmpty: left.isNeverEmpty || right.isNeverEmpty,
    varying: ours === "any" || theirs === "any" ? "any" : [...new Set([...ours, ...theirs, ...differing])],
    fixed: Object.fromEntries(Object.entries(left.fixed).filter(([label, value]) => right.fixed[label] === value)),
  };
}

function aggregate(operator: string, of: Shape, { labels, without }: { labels: string[]; without: boolean }): Shape {
  const keeps = (label: string): boolean => labels.includes(label) !== without;
  const candidates = of.varying === "any" ? labels.filter((label) => !(label in of.fixed)) : of.varying;
  const isOneValue = ["sum", "min", "max", "avg", "topk", "bottomk", "quantile"].includes(operator);
  // After `without`, or among the top few, we cannot tell what is left, or whether the first is the one that is meant.
  const isChosen = without || operator.endsWith("k");
  return {
    ...of,
    blank: of.blank === "empty" || isOneValue ? of.blank : undefined,
    varying: isChosen ? [] : candidates.filter(keeps),
    fixed: Object.fromEntries(Object.entries(of.fixed).filter(([label]) => keeps(label))),
  };
}

function call(name: string, operands: readonly Shape[], texts: readonly string[]): Shape {
  const [first = OPAQUE, second = OPAQUE] = operands;
  const number = first.blank === "empty" ? NaN : first.blank;
  if (operands.length === 0) return { ...scalar(undefined), isScalar: name === "time" || name === "pi" };
  if (name === "vector") return { ...first, isScalar: false };
  if (name === "scalar") return scalar(number, first.selects);
  if (name.startsWith("absent")) return { ...OPAQUE, blank: first.blank === "empty" ? 1 : undefined };
  if (name.startsWith("sort")) return { ...first, varying: [] };
  if (name in ARITHMETIC) return binary(name, first, second);
  if (name === "label_replace" && texts[3]?.length === 2)
    return { ...first, fixed: { ...first.fixed, [texts[1]?.slice(1, -1) ?? ""]: texts[2] ?? "" } };

  const series = operands.find(({ isScalar }) => !isScalar) ?? OPAQUE;
  const keepsValue = /^(label_\w+|(avg|min|max|last)_over_time)$/.test(name) || series.blank === "empty";
  const rounds = /^(round|ceil|floor|abs)$/.test(name);
  const isWhole = rounds && Number.isInteger(series.blank) && Number(series.blank) >= 0;
  const { varying } = series;
  return {
    ...series,
    blank: keepsValue || isWhole ? series.blank : undefined,
    isNeverEmpty: series.isNeverEmpty && (keepsValue || rounds),
    varying: name.startsWith("histogram_") && varying !== "any" ? varying.filter((label) => label !== "le") : varying,
  };
}
