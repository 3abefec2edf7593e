import { counted } from "../../../shared/base/text.ts";
import { timestamp, type Instant } from "../../../shared/base/time.ts";
import type { RunEvent } from "../../../shared/engine/reconciler.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import {
  inFlight,
  resultOf,
  wasCutShort,
  type AnalysisStatus,
  type MetricResult,
  type PhaseCounts,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict, VERDICTS, worse, type RunVerdict, type Verdict } from "../../../shared/kinds/run.ts";
import { COUNTERS } from "./measurement.ts";

/** The verdict for `spec.terminate`, and for a run whose Rollout was promoted. It is the only early end that can pass. */
export const TERMINATION: RunVerdict = { phase: "Successful", message: "Run Terminated" };

/** Whether a metric that is not a dry run has ended without passing. Nothing more is measured after that. */
export function hasUnsuccessfulMetric({ metricResults = [] }: AnalysisStatus): boolean {
  return metricResults.some(({ phase, dryRun }) => !dryRun && isVerdict(phase) && phase !== "Successful");
}

/** Whether the run passed by `TERMINATION`, before every metric had a verdict of its own. */
export function passedEarly({ phase, metricResults = [], runSummary, dryRunSummary }: AnalysisStatus): boolean {
  const metrics = (runSummary?.count ?? 0) + (dryRunSummary?.count ?? 0);
  return phase === "Successful" && metricResults.filter((result) => !wasCutShort(result)).length < metrics;
}

/** Works out each metric's phase and the run's. A run does not end while a measurement is still to be cancelled. */
export function assess(
  plans: readonly MetricPlan[],
  before: AnalysisStatus,
  earlyVerdict: RunVerdict | undefined,
  now: Instant,
): AnalysisStatus {
  const status = assessMetrics(plans, before);
  const complete = plans.every(({ name }) => isVerdict(resultOf(status, name)?.phase));
  const ends =
    complete ||
    ((earlyVerdict !== undefined || hasUnsuccessfulMetric(status)) && !status.metricResults?.some(inFlight));
  if (!ends) return { ...status, phase: "Running" };

  // As in Argo, a metric that another metric or `terminate` cuts short is Successful. `cutShort` tells it apart.
  const unfinished = earlyVerdict && earlyVerdict.phase !== "Successful" ? "Inconclusive" : "Successful";
  const ended = withResults(plans, status, (plan, result) => cutShort(plan, result, unfinished));
  return { ...ended, ...conclude(plans, ended, earlyVerdict), completedAt: timestamp(now) };
}

/** Ends each metric whose own measurements say so. */
export function assessMetrics(plans: readonly MetricPlan[], status: AnalysisStatus): AnalysisStatus {
  return withResults(plans, status, assessMetric);
}

function withResults(
  plans: readonly MetricPlan[],
  status: AnalysisStatus,
  change: (plan: MetricPlan, result: MetricResult) => MetricResult,
): AnalysisStatus {
  const metricResults = plans.flatMap((plan) => {
    const result = resultOf(status, plan.name);
    return result ? change(plan, result) : [];
  });
  const summary = (dryRun: boolean): PhaseCounts =>
    summaryOf(
      plans.filter((plan) => plan.dryRun === dryRun),
      metricResults,
    );
  return { ...status, metricResults, runSummary: summary(false), dryRunSummary: summary(true) };
}

function summaryOf(plans: readonly MetricPlan[], results: readonly MetricResult[]): PhaseCounts {
  const phases = plans.map((plan) => results.find(({ name }) => name === plan.name)?.phase);
  const counts = VERDICTS.map(
    (verdict) => [COUNTERS[verdict], phases.filter((phase) => phase === verdict).length] as const,
  );
  return Object.fromEntries([["count", plans.length] as const, ...counts].filter(([, count]) => count > 0));
}

function conclude(
  plans: readonly MetricPlan[],
  status: AnalysisStatus,
  earlyVerdict: RunVerdict | undefined,
): RunVerdict {
  const own: RunVerdict[] = [];
  const cancelled: RunVerdict[] = [];
  for (const plan of plans) {
    const result = resultOf(status, plan.name);
    if (!result || result.dryRun || !isVerdict(result.phase) || result.phase === "Successful") continue;
    (wasCutShort(result) ? cancelled : own).push({ phase: result.phase, message: verdictMessage(plan, result) });
  }
  // Among equal phases the first wins: a metric's own verdict, then the stop, then the metrics that it cut short.
  return [...own, earlyVerdict ?? passed(status), ...cancelled].reduce((first, next) =>
    worse(first.phase, next.phase) === first.phase ? first : next,
  );
}

function verdictMessage(plan: MetricPlan, result: MetricResult): string {
  const reason = metricVerdictOf(plan, result)?.reason;
  const detail = result.message ? `: "Error Message: ${result.message}"` : "";
  return `Metric "${plan.name}" assessed ${result.phase}${reason ? ` due to ${reason}` : ""}${detail}`;
}

function passed({ runSummary = {}, dryRunSummary = {} }: AnalysisStatus): RunVerdict {
  const dryRuns = dryRunSummary.count ?? 0;
  const rehearsed =
    dryRuns > 0 ? `, and ${dryRunSummary.successful ?? 0} of ${counted(dryRuns, "dry-run metric")}` : "";
  return { phase: "Successful", message: `${counted(runSummary.successful ?? 0, "metric")} passed${rehearsed}` };
}

interface MetricVerdict {
  readonly phase: Verdict;
  /** The limit that was broken or missed, in Argo's words. */
  readonly reason?: string;
}

/** Returns the metric's verdict, if its counters are enough to end it. The limits are checked in Argo's order. */
function metricVerdictOf(plan: MetricPlan, result: MetricResult): MetricVerdict | undefined {
  const { count = 0, failed = 0, inconclusive = 0, consecutiveError = 0, consecutiveSuccess = 0 } = result;
  const { failureLimit, inconclusiveLimit, consecutiveErrorLimit, consecutiveSuccessLimit } = plan;

  if (consecutiveError > consecutiveErrorLimit) {
    const reason = `consecutiveErrors (${consecutiveError}) > consecutiveErrorLimit (${consecutiveErrorLimit})`;
    return { phase: "Error", reason };
  }
  if (inconclusive > inconclusiveLimit) {
    return {
      phase: "Inconclusive",
      reason: `inconclusive (${inconclusive}) > inconclusiveLimit (${inconclusiveLimit})`,
    };
  }
  if (failed > failureLimit) return { phase: "Failed", reason: `failed (${failed}) > failureLimit (${failureLimit})` };
  if (consecutiveSuccess >= consecutiveSuccessLimit) return { phase: "Successful" };
  if (count < plan.count) return undefined;
  if (consecutiveSuccessLimit === Infinity) return { phase: "Successful" };
  return {
    phase: failureLimit === Infinity ? "Failed" : "Inconclusive",
    reason: `consecutiveSuccess (${consecutiveSuccess}) < consecutiveSuccessLimit (${consecutiveSuccessLimit})`,
  };
}

/** Ends the metric if its own measurements say so. A phase that is a verdict is final. */
function assessMetric(plan: MetricPlan, result: MetricResult): MetricResult {
  const judgement = isVerdict(result.phase) || inFlight(result) ? undefined : metricVerdictOf(plan, result);
  if (!judgement) return result;
  const { phase, reason } = judgement;
  const message =
    result.dryRun && reason ? `Metric assessed ${phase} due to ${reason}` : result.measurements.at(-1)?.message;
  return { ...result, phase, message, cutShort: result.cutShort ?? false };
}

/** Ends a metric because its run is ending. */
function cutShort(plan: MetricPlan, result: MetricResult, phase: Verdict): MetricResult {
  if (isVerdict(result.phase)) return result;
  const count = result.count ?? 0;
  const progress = Number.isFinite(plan.count)
    ? `${count} of ${plan.count} measurements`
    : counted(count, "measurement");
  const last = result.measurements.at(-1)?.message;
  return { ...result, phase, cutShort: true, message: `Cut short after ${progress}${last ? `: ${last}` : ""}` };
}

/** Returns an event, worded as Argo words it, for each metric that has ended since `before`. */
export function metricEvents(before: AnalysisStatus, after: AnalysisStatus): RunEvent[] {
  return (after.metricResults ?? [])
    .filter(({ name, phase }) => isVerdict(phase) && !isVerdict(resultOf(before, name)?.phase))
    .map((result) => ({
      ...metricCompleted(result),
      data: { metric: result.name, dryRun: result.dryRun ?? false, cutShort: wasCutShort(result) },
    }));
}

export function unknownFieldEvents({ unknownFields }: AnalysisSpec): RunEvent[] {
  const message = `podless does not know these fields, and measures without them: ${unknownFields?.join(", ") ?? ""}`;
  return unknownFields ? [{ type: "UnknownFields", message }] : [];
}

export function metricCompleted({ name, phase }: Pick<MetricResult, "name" | "phase">): RunEvent {
  return { type: `Metric${phase}`, message: `Metric '${name}' Completed. Result: ${phase}` };
}
