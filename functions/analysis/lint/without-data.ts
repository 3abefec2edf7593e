import { CONDITION_FIELDS } from "../../../shared/kinds/analysis-run/conditions.ts";
import { NO_DATA_ANNOTATION } from "../../../shared/kinds/analysis-run/no-data.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { evaluateConditions } from "../../../shared/conditions/judge.ts";
import { parseExpression } from "../../../shared/conditions/parse.ts";
import { childrenOf, type ExprNode } from "../../../shared/conditions/tree.ts";
import type { ResultType } from "../providers/provider.ts";
import type { ConfiguredProvider } from "../providers/providers.ts";
import { analysable } from "./conditions.ts";
import type { Finding } from "./finding.ts";

interface EmptyResult {
  readonly type: ResultType;
  readonly result: unknown;
  readonly when: string;
}

const NO_SERIES: EmptyResult = { type: "list of numbers", result: [], when: "when there is no data" };

/** What each provider gives its conditions when it has nothing. The others make an Error of that by themselves. */
const EMPTY_RESULTS: Readonly<Record<string, readonly EmptyResult[]>> = {
  prometheus: [
    NO_SERIES,
    { type: "list of numbers", result: [NaN], when: "on NaN, which a ratio is when there is no traffic" },
    { type: "number", result: NaN, when: "on NaN, which scalar() gives when there is no data" },
  ],
  graphite: [NO_SERIES],
  datadog: [{ ...NO_SERIES, type: "nil", result: null }],
  cloudWatch: [{ ...NO_SERIES, type: "list of maps", result: [{ Id: "a", Label: "a", Values: [], Timestamps: [] }] }],
  web: [
    { type: "any", result: null, when: "on null" },
    { type: "any", result: "", when: "on an empty reply" },
  ],
};

/** Tries the conditions on a canary that has no traffic, unless a no-data policy decides that case. */
export function withoutData({ metric, noData }: MetricPlan, provider: ConfiguredProvider): Finding[] {
  const conditions = analysable(metric);
  const fields = CONDITION_FIELDS.filter((field) => conditions?.[field]);
  const [field] = fields;
  if (!conditions || !field || noData) return [];

  const nothings = (EMPTY_RESULTS[provider.name] ?? []).filter(({ type }) => provider.results.includes(type));
  const first = (phase: string, among = nothings): EmptyResult | undefined =>
    among.find(({ result }) => evaluateConditions(result, conditions, 0, provider.shape).phase === phase);
  const policy = `say what no data means with the annotation ${NO_DATA_ANNOTATION}`;
  const findings: Finding[] = [];

  const passing = first("Successful");
  if (passing) {
    const remedy = `Write a successCondition that needs a value, or ${policy}.`;
    findings.push({ rule: "passes-without-data", path: [field], message: `passes ${passing.when}`, remedy });
  }
  const indexing = fields.find((name) => hasIndex(parseExpression(conditions[name] ?? "")));
  const emptyLists = nothings.filter(({ type, when }) => type.startsWith("list") && when === NO_SERIES.when);
  if (indexing && first("Error", emptyLists)) {
    const message = "takes an element without a guard, which is an Error when there is no data";
    findings.push({
      rule: "unguarded-index",
      path: [indexing],
      message,
      remedy: `Check the length first, as in len(result) > 0 && …, or ${policy}.`,
    });
  }
  return findings;
}

function hasIndex(node: ExprNode): boolean {
  const isIndex = node.kind === "member" && !(node.key.kind === "literal" && typeof node.key.value === "string");
  return isIndex || childrenOf(node).some(hasIndex);
}
