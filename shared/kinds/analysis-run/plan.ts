import { InvalidInput, type Path } from "../../base/errors.ts";
import { jsonBytes } from "../../base/json.ts";
import { InvalidDuration, parseDuration } from "../../base/time.ts";
import { ConditionError } from "../../expr/errors.ts";
import { CostBudget } from "../../expr/limits.ts";
import { InvalidPattern, Patterns } from "../../expr/patterns.ts";
import { checkAnnotationNames } from "./annotations.ts";
import { argumentValues, substitute } from "./arguments.ts";
import { noDataPolicies, type NoDataPolicy } from "./no-data.ts";
import { providerNames } from "./providers.ts";
import { InvalidAnalysis, invalidSpecMessage, LIMITS, type AnalysisSpec, type Metric } from "./spec.ts";

const NO_MATCH = "Rule didn't match any metric name(s)";
const DEFAULT_RETENTION = 10;
const DEFAULT_CONSECUTIVE_ERROR_LIMIT = 4;

/** One metric of a spec, validated and with its defaults filled in. */
export interface MetricPlan extends MetricSchedule {
  readonly name: string;
  /** Its place in `spec.metrics`. */
  readonly index: number;
  /** With arguments substituted, and a placeholder for each secret. */
  readonly metric: Metric;
  readonly dryRun: boolean;
  /** How many measurements to keep. */
  readonly retention: number;
  readonly noData?: NoDataPolicy;
}

/** An analysis as it is asked for: a `NewRun` and a `Run` are both one. */
export interface Analysis {
  readonly spec: AnalysisSpec;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Validates as Argo does. Throws `InvalidInput` for the first fault, with its path from the manifest's root. */
export function planMetrics({ spec, annotations }: Analysis): MetricPlan[] {
  if (spec.refusal !== undefined) throw new InvalidAnalysis(["spec"], spec.refusal, invalidSpecMessage(spec.refusal));
  const metrics = substitute(spec.metrics, argumentValues(spec.args));
  if (metrics.length === 0) {
    throw new InvalidAnalysis(["spec", "metrics"], "no metrics specified", invalidSpecMessage("no metrics specified"));
  }
  const names = metrics.map(({ name }) => name);
  const scheduled = metrics.map((metric, index) => {
    checkName(metric, index, names);
    const schedule = scheduleOf(metric, index);
    checkProvider(metric, index);
    return { ...schedule, name: metric.name, index, metric };
  });
  const dryRun = lastMatchingRules("dryRun", spec.dryRun ?? [], names);
  const retention = lastMatchingRules("measurementRetention", spec.measurementRetention ?? [], names);
  checkAnnotationNames(annotations);
  const noData = noDataPolicies(annotations, names);
  return scheduled.map((plan) => {
    const limit = retention.get(plan.name)?.limit ?? 0;
    return {
      ...plan,
      dryRun: dryRun.has(plan.name),
      retention: limit > 0 ? limit : DEFAULT_RETENTION,
      noData: noData.get(plan.name),
    };
  });
}

/** Whether the run is sure to reach a verdict if nobody stops it: every metric has a count, and none waits for data. */
export function endsByItself(analysis: Analysis): boolean {
  return planMetrics(analysis).every(({ count, noData }) => Number.isFinite(count) && noData !== "wait");
}

function checkName(metric: Metric, index: number, names: readonly string[]): void {
  if (jsonBytes(metric.name) - '""'.length > LIMITS.nameLength) {
    const cause = `name is longer than ${LIMITS.nameLength} bytes`;
    const path = ["spec", "metrics", index, "name"];
    throw new InvalidAnalysis(path, cause, invalidSpecMessage(`metrics[${index}]: ${cause}`));
  }
  if (names.indexOf(metric.name) < index)
    throw invalidMetric(metric, index, ["name"], `duplicate name '${metric.name}'`);
}

function checkProvider(metric: Metric, index: number): void {
  const count = providerNames(metric.provider).length;
  if (count === 0) throw invalidMetric(metric, index, ["provider"], "no provider specified");
  if (count > 1) throw invalidMetric(metric, index, ["provider"], "multiple providers specified");
}

/** Returns each metric's last matching rule. Every rule must match a metric, so that a typo is noticed. */
function lastMatchingRules<Rule extends { readonly metricName: string }>(
  field: "dryRun" | "measurementRetention",
  rules: readonly Rule[],
  names: readonly string[],
): ReadonlyMap<string, Rule> {
  const patterns = new Patterns(new CostBudget());
  return new Map(
    rules.flatMap((rule, index) => {
      function refuse(cause: string, advice = ""): never {
        const path = ["spec", field, index, "metricName"];
        throw new InvalidAnalysis(path, cause + advice, invalidSpecMessage(`${field}[${index}]: ${cause}`));
      }

      const { metricName: pattern } = rule;
      let matched: string[];
      try {
        const isLiteral = /^[\w-]*$/.test(pattern);
        matched = names.filter((name) => (isLiteral ? name.includes(pattern) : patterns.test(pattern, name)));
      } catch (error) {
        if (error instanceof InvalidPattern)
          refuse(NO_MATCH, `: it is not a regular expression. For every metric, write ".*"`);
        if (error instanceof ConditionError) refuse("the patterns take too much work to match. Use simpler ones");
        throw error;
      }
      return matched.length > 0 ? matched.map((name) => [name, rule] as const) : refuse(NO_MATCH);
    }),
  );
}

/** Like `planMetrics`, but returns no metrics for an invalid spec. It is for displaying a run. */
export function planMetricsIfValid(analysis: Analysis): MetricPlan[] {
  try {
    return planMetrics(analysis);
  } catch (error) {
    if (error instanceof InvalidInput) return [];
    throw error;
  }
}

/** When a metric is measured and what ends it, with Argo's defaults filled in. Durations are in milliseconds. */
interface MetricSchedule {
  readonly initialDelay: number;
  readonly interval: number;
  /** `Infinity` for a metric that has an interval and no count. */
  readonly count: number;
  /** `Infinity` if it is disabled. */
  readonly failureLimit: number;
  readonly inconclusiveLimit: number;
  readonly consecutiveErrorLimit: number;
  /** `Infinity` if it is disabled. */
  readonly consecutiveSuccessLimit: number;
}

/** Whether Argo reads a count or a limit as written. Other text counts as 0 there, and so it does here. */
export function isInteger(value: number | string): boolean {
  return typeof value === "number" || /^[+-]?\d+$/.test(value);
}

/** Applies Argo's rules in Argo's order to the `index`th metric, whose arguments have been substituted. */
function scheduleOf(metric: Metric, index: number): MetricSchedule {
  function refuse(field: keyof Metric, cause: string, advice = cause): never {
    throw invalidMetric(metric, index, [field], cause, advice);
  }

  function duration(field: "interval" | "initialDelay", argoName: string): number {
    try {
      return Math.max(0, Math.ceil(parseDuration(metric[field] || "0")));
    } catch (error) {
      if (!(error instanceof InvalidDuration)) throw error;
      return refuse(field, `invalid ${argoName} string: ${error.message}`, `${field} ${error.advice}`);
    }
  }

  const count = integer(metric.count);
  const failures = integer(metric.failureLimit);
  const streak = integer(metric.consecutiveSuccessLimit);
  const inconclusives = integer(metric.inconclusiveLimit);
  const errors = integer(metric.consecutiveErrorLimit ?? DEFAULT_CONSECUTIVE_ERROR_LIMIT);

  if (streak < 0) refuse("consecutiveSuccessLimit", "consecutiveSuccessLimit must be >= 0");
  if (failures < -1) refuse("failureLimit", "failureLimit must be >= 0, or -1 to be disabled");
  if (failures === -1 && streak === 0) {
    refuse("failureLimit", "failureLimit and consecutiveSuccessLimit cannot both be disabled");
  }
  if (inconclusives < 0) refuse("inconclusiveLimit", "inconclusiveLimit must be >= 0");
  if (errors < 0) refuse("consecutiveErrorLimit", "consecutiveErrorLimit must be >= 0");
  // Argo takes a negative count as reached by any first result, even a tolerated failure or an error, and passes.
  if (count < 0) refuse("count", "count must be >= 0");
  if (count > 0) {
    if (failures >= 0 && count < failures + streak) {
      const sum = `failureLimit + consecutiveSuccessLimit (${failures} + ${streak})`;
      refuse("count", `count (${count}) must be >= ${sum} if both >= 0`);
    }
    if (count < streak) refuse("count", "count must be >= consecutiveSuccessLimit");
    if (count < inconclusives) refuse("count", "count must be >= inconclusiveLimit");
  }
  if (count > 1 && !metric.interval) refuse("count", "interval must be specified when count > 1");

  return {
    interval: duration("interval", "interval"),
    initialDelay: duration("initialDelay", "startDelay"),
    count: count || (metric.interval ? Infinity : 1),
    failureLimit: failures === -1 ? Infinity : failures,
    inconclusiveLimit: inconclusives,
    consecutiveErrorLimit: errors,
    consecutiveSuccessLimit: streak || Infinity,
  };
}

/** `cause` is Argo's wording, for the status. `advice` is what the CLI and the API tell a user. */
function invalidMetric(metric: Metric, index: number, at: Path, cause: string, advice = cause): InvalidAnalysis {
  return new InvalidAnalysis(
    ["spec", "metrics", index, ...at],
    `metric ${JSON.stringify(metric.name)}: ${advice}`,
    invalidSpecMessage(`metrics[${index}]: ${cause}`),
  );
}

function integer(value: number | string = 0): number {
  return isInteger(value) ? Number(value) : 0;
}
