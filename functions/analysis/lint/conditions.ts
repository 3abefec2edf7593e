import { counted } from "../../../shared/base/text.ts";
import { evaluateConditions, typeHint, typeOrFault } from "../../../shared/expr/condition.ts";
import { ConditionError } from "../../../shared/expr/errors.ts";
import { parseExpression } from "../../../shared/expr/parse.ts";
import { resultValue } from "../../../shared/expr/result.ts";
import { constantOf } from "../../../shared/expr/shortcuts.ts";
import { childrenOf, LOOPS, type ExprNode } from "../../../shared/expr/tree.ts";
import { isOpen, typeName, UNKNOWN } from "../../../shared/expr/types.ts";
import { typeOf } from "../../../shared/expr/values.ts";
import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";
import { brokenConditionsOf, CONDITION_FIELDS } from "../../../shared/kinds/analysis-run/conditions.ts";
import { NO_DATA_ANNOTATION } from "../../../shared/kinds/analysis-run/no-data.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { ProviderSpec } from "../../../shared/kinds/analysis-run/providers.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import type { ProviderDescription, ResultType } from "../providers/provider.ts";
import type { Finding, LintedProvider } from "./findings.ts";
import { shapeOf } from "./queries.ts";
import { representativeValues } from "./tautology.ts";

/** What an unquoted `all(result, # < 1)` leaves in YAML: a loop, and no `#`. */
const CUT_AT_COMMENT = new RegExp(`\\b(?:${Object.keys(LOOPS).join("|")})\\([^#]*$`);

/** A condition that no result could be judged by. Argo finds that out one Error measurement at a time. */
export function brokenCondition({ metric }: MetricPlan, provider: ProviderDescription): Finding[] {
  if (provider.results.length === 0) return [];
  return brokenConditionsOf(metric).map(({ field, condition, fault }): Finding => {
    const isCut = fault.at === condition.length && CUT_AT_COMMENT.test(condition);
    const hint = isCut ? '. In YAML " #" starts a comment, unless the condition is in quotes' : "";
    const message = `has a ${field} that cannot be evaluated: ${fault.message}${hint}`;
    return { rule: "broken-condition", path: [field], message, remedy: "Mend it, and try it with podless eval." };
  });
}

const SAMPLES: Readonly<Record<Exclude<ResultType, "nil">, unknown>> = {
  any: undefined,
  number: 1,
  "list of numbers": [1],
  list: [1],
  map: {},
  "list of maps": [{}],
};

/** A condition that fits none of the results that its provider can give, such as `result > 0.9` on a vector. */
export function conditionType({ metric }: MetricPlan, { results, shape }: ProviderDescription): Finding[] {
  const types = results.filter((type) => type !== "nil");
  const conditions = analysable(metric);
  return CONDITION_FIELDS.flatMap((field): Finding[] => {
    const condition = conditions?.[field];
    if (!condition || types.length === 0) return [];
    const faults = types.map((type) => {
      const outcome = typeOrFault(condition, type === "any" ? UNKNOWN : typeOf(resultValue(SAMPLES[type], shape)));
      if (outcome instanceof ConditionError) {
        const hint = typeHint(condition, SAMPLES[type]) ?? "Try it with podless eval";
        return {
          message: `has a ${field} that does not fit a result that is a ${types.join(" or a ")}: ${outcome.message}`,
          remedy: `${hint}.`,
        };
      }
      if (outcome.kind === "bool" || isOpen(outcome)) return undefined;
      return {
        message: `has a ${field} that gives a ${typeName(outcome)}, not true or false`,
        remedy: "Compare it with something.",
      };
    });
    const [first] = faults;
    return first && faults.every(Boolean) ? [{ rule: "condition-type", path: [field], ...first }] : [];
  });
}

/** A metric that no value can make Failed, by its limits or its conditions. */
export function neverFails(
  { metric, count, failureLimit, noData }: MetricPlan,
  provider: ProviderDescription,
): Finding[] {
  const warning = (field: string, cause: string, remedy: string): Finding[] => [
    { rule: "never-fails", path: [field], message: `can never fail: ${cause}`, remedy },
  ];

  const conditions = provider.results.length > 0 && noData !== "fail" && analysable(metric);
  if (conditions) {
    // With a failureCondition, a false successCondition is only Inconclusive.
    const [field, harmless] = conditions.failureCondition
      ? (["failureCondition", false] as const)
      : (["successCondition", true] as const);
    const deciding = conditions[field];
    if (!deciding) return warning("name", "it has no condition", "Add a successCondition or a failureCondition.");
    if (constantOf(parseExpression(deciding)) === harmless) {
      return warning(field, `its ${field} is ${String(harmless)} whatever the result`, "Make it depend on result.");
    }
    if (acceptsEveryNumber(conditions, provider))
      return warning(field, `its ${field} is ${String(harmless)} for every number`, "Check its && and ||.");
  }
  if (failureLimit === Infinity) {
    return count === Infinity ? warning("failureLimit", "failureLimit is -1 and it has no count", "Add a count.") : [];
  }
  if (count <= failureLimit) {
    const cause = `it takes ${counted(count, "measurement")}, and failureLimit tolerates ${failureLimit}`;
    return warning("failureLimit", cause, `Lower failureLimit to ${count - 1}, or raise count.`);
  }
  return [];
}

function acceptsEveryNumber(conditions: Conditions, { shape }: ProviderDescription): boolean {
  const deciding = conditions.failureCondition || conditions.successCondition;
  const values = representativeValues([parseExpression(deciding ?? "")]);
  const isHarmless = (result: unknown): boolean =>
    !["Failed", "Error"].includes(evaluateConditions(result, conditions, 0, shape).phase);
  return values.length > 0 && (values.every(isHarmless) || values.every((value) => isHarmless([value])));
}

interface EmptyResult {
  readonly type: ResultType;
  readonly result: unknown;
  readonly when: string;
}

const NO_SERIES: EmptyResult = { type: "list of numbers", result: [], when: "when there is no data" };

/** Each provider's result when there is no data. A provider with none here reports an Error by itself. */
const EMPTY_RESULTS: Readonly<Partial<Record<string, readonly EmptyResult[]>>> = {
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
  newRelic: [],
  wavefront: [],
  influxdb: [],
  skywalking: [],
  kayenta: [],
  job: [],
  plugin: [],
} satisfies Record<keyof ProviderSpec, readonly EmptyResult[]>;

/** Tries the conditions on a canary that has no traffic, unless a no-data policy decides that case. */
export function withoutData({ metric, noData }: MetricPlan, provider: LintedProvider): Finding[] {
  const conditions = analysable(metric);
  const fields = CONDITION_FIELDS.filter((field) => conditions?.[field]);
  const [field] = fields;
  if (!conditions || !field) return [];

  // A query that makes up a number hides the lack of data from the conditions, and from any policy too.
  const { blank, selects, isScalar, isNeverEmpty } = shapeOf(provider) ?? {};
  if (selects && typeof blank === "number" && !Number.isNaN(blank)) {
    const result = provider.results.includes("number") && isScalar ? blank : [blank];
    if (evaluateConditions(result, conditions, 0, provider.shape).phase === "Successful") {
      const message = `passes when no series matches its query, which then gives ${blank}`;
      const remedy = "Drop the fallback, or tie it to a series that must be there, as in or 0 * sum(up{…}).";
      return [{ rule: "passes-without-data", path: ["provider", "prometheus", "query"], message, remedy }];
    }
  }
  if (noData || selects === false) return [];

  const nothings = (EMPTY_RESULTS[provider.name] ?? []).filter(
    (nothing) => provider.results.includes(nothing.type) && !(isNeverEmpty && nothing === NO_SERIES),
  );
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

type Conditions = Pick<Metric, (typeof CONDITION_FIELDS)[number]>;

/** Evaluates to 1, but has an unknown type. It is also valid inside a string or a pattern. */
const OF_ANY_TYPE = "first([1,nil])";
const WHOLE_OPERAND = new RegExp(`(?<![\\w.])${SECRET_PLACEHOLDER}(?![\\w.(])`, "g");

/**
 * The metric's conditions with a stand-in for each value that is not known yet. `undefined` if one is broken whatever
 * the result, or if an argument is more than a value, such as an operator: nothing can be said of those.
 */
function analysable(metric: Metric): Conditions | undefined {
  const [successCondition, failureCondition] = CONDITION_FIELDS.map((field) =>
    metric[field]?.replace(WHOLE_OPERAND, OF_ANY_TYPE),
  );
  const sound = [successCondition, failureCondition].every(
    (condition) => !condition || !(typeOrFault(condition, UNKNOWN) instanceof ConditionError),
  );
  return sound ? { successCondition, failureCondition } : undefined;
}
