import { RE2JS, RE2JSSyntaxException } from "re2js";
import { InvalidInput } from "../../errors.ts";
import { argumentValues, substitute } from "./arguments.ts";
import { InvalidAnalysis, invalidSpecMessage } from "./invalid-analysis.ts";
import { jsonBytes, LIMITS } from "./limits.ts";
import { noDataPolicies, type NoDataPolicy } from "./no-data.ts";
import { providerNames } from "./providers.ts";
import { invalidMetric, scheduleOf, type MetricSchedule } from "./schedule.ts";
import type { AnalysisSpec, Metric } from "./spec.ts";

const DEFAULT_RETENTION = 10;

/** All that a spec says about one metric, checked, in the form that the rules work with. */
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

/** By metric. Every rule must match one, so that a typing mistake cannot turn a rehearsal into a gate. */
function lastMatchingRules<Rule extends { readonly metricName: string }>(
  field: "dryRun" | "measurementRetention",
  rules: readonly Rule[],
  names: readonly string[],
): ReadonlyMap<string, Rule> {
  return new Map(
    rules.flatMap((rule, index) => {
      const pattern = compile(rule.metricName);
      const matched = names.filter((name) => pattern?.matcher(name).find());
      if (matched.length > 0) return matched.map((name) => [name, rule] as const);
      const cause = "Rule didn't match any metric name(s)";
      const advice = pattern ? "" : `: it is not a regular expression. For every metric, write ".*"`;
      const path = ["spec", field, index, "metricName"];
      throw new InvalidAnalysis(path, cause + advice, invalidSpecMessage(`${field}[${index}]: ${cause}`));
    }),
  );
}

function compile(pattern: string): RE2JS | undefined {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (error instanceof RE2JSSyntaxException) return undefined;
    throw error;
  }
}

/** For showing a run. One whose spec was refused has no metrics, and only its message to show. */
export function planMetricsIfValid(analysis: Analysis): MetricPlan[] {
  try {
    return planMetrics(analysis);
  } catch (error) {
    if (error instanceof InvalidInput) return [];
    throw error;
  }
}
