import type { AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { planMetricsIfValid, type MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import {
  resultOf,
  wasCutShort,
  type Measurement,
  type MetricResult,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { counted } from "../../../shared/base/text.ts";
import { wholeValue } from "./plots.ts";

export interface ShownMetric {
  readonly plan: MetricPlan;
  readonly result?: MetricResult;
  /** Its phase, unless that would flatter it: Argo calls a metric Successful that was cut short after one measurement. */
  readonly state: string;
  /** Whether it kept the run from passing. */
  readonly isCulprit: boolean;
  /** The measurement that ended it, or else the latest that has a result. */
  readonly telling?: Measurement;
}

/** A run's metrics, with those that kept it from passing first. A spec that was refused has none. */
export function metricsOf(run: AnalysisRun): ShownMetric[] {
  const metrics = planMetricsIfValid(run).map((plan): ShownMetric => {
    const result = resultOf(run.status, plan.name);
    if (!result) return { plan, state: isVerdict(run.status.phase) ? "Not started" : "Pending", isCulprit: false };
    const state = wasCutShort(result) ? "Cut short" : result.phase;
    const finished = result.measurements.filter(({ finishedAt }) => finishedAt !== undefined);
    const telling = finished.findLast(({ phase }) => phase === state) ?? finished.at(-1);
    return { plan, result, state, isCulprit: !plan.dryRun && isVerdict(state) && state !== "Successful", telling };
  });
  return metrics.sort((a, b) => Number(b.isCulprit) - Number(a.isCulprit));
}

/** For a run that release 0.1.0 stored, which has no reason: the value whole, since any part of it would be a guess. */
export function headlineOf({ plan, state, telling }: ShownMetric): string {
  const { name, metric } = plan;
  if (state === "Error") return `${name} could not be judged`;
  // A value that passed is no reason, and the value of a comparison or a score is not the metric's own.
  const isReason = telling && telling.phase !== "Successful" && (metric.successCondition ?? metric.failureCondition);
  const value = isReason ? telling.value : undefined;
  return value ? `${name} was ${wholeValue(value)}` : `${name} ${state === "Failed" ? "failed" : "was inconclusive"}`;
}

/** The measurements so far, against the limits that end the metric. */
export function tallyOf({ plan, result }: ShownMetric): string {
  const {
    count = 0,
    failed = 0,
    inconclusive = 0,
    error = 0,
    consecutiveError = 0,
    consecutiveSuccess = 0,
  } = result ?? {};
  const allowed = (limit: number): string => (Number.isFinite(limit) ? ` (${limit || "none"} allowed)` : "");
  const streak = plan.consecutiveSuccessLimit;
  const errors =
    consecutiveError === error
      ? `${counted(error, "error")} in a row${allowed(plan.consecutiveErrorLimit)}`
      : counted(error, "error");
  const parts = [
    failed > 0 && `${failed} failed${allowed(plan.failureLimit)}`,
    inconclusive > 0 && `${inconclusive} inconclusive${allowed(plan.inconclusiveLimit)}`,
    error > 0 && errors,
    Number.isFinite(streak) && `${consecutiveSuccess} passed in a row (${streak} needed)`,
  ].filter(Boolean);
  const taken = Number.isFinite(plan.count)
    ? `${count} of ${counted(plan.count, "measurement")}`
    : counted(count, "measurement");
  return `${taken} taken${parts.length > 0 ? `: ${parts.join(", ")}` : ""}.`;
}
