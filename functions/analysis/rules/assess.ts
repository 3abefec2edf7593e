import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import {
  inFlight,
  resultOf,
  wasCutShort,
  type AnalysisStatus,
  type MetricResult,
  type PhaseCounts,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict, VERDICTS, worse, type Verdict } from "../../../shared/kinds/run.ts";
import { counted } from "../../../shared/text.ts";
import { timestamp, type Instant } from "../../../shared/units/time.ts";
import { assessMetric, cutShort, metricVerdictOf } from "./assess-metric.ts";
import { COUNTERS } from "./tally.ts";

/** How a run ends. As an order to end early, it gives way only to a metric that has done worse. */
export interface RunVerdict {
  readonly phase: Verdict;
  readonly message: string;
}

/** What `spec.terminate` orders. It is the only early end that can pass. */
export const TERMINATION: RunVerdict = { phase: "Successful", message: "Run Terminated" };

/** Whether a metric that counts has not passed, after which nothing more is measured. */
export function hasFailedMetric({ metricResults = [] }: AnalysisStatus): boolean {
  return metricResults.some(({ phase, dryRun }) => !dryRun && isVerdict(phase) && phase !== "Successful");
}

/** Works out each metric's phase and the run's. A run does not end while a measurement is still to be cancelled. */
export function assess(
  plans: readonly MetricPlan[],
  before: AnalysisStatus,
  earlyVerdict: RunVerdict | undefined,
  now: Instant,
): AnalysisStatus {
  const status = withResults(plans, before, assessMetric);
  const complete = plans.every(({ name }) => isVerdict(resultOf(status, name)?.phase));
  const ends = complete || ((earlyVerdict !== undefined || hasFailedMetric(status)) && !status.metricResults?.some(inFlight));
  if (!ends) return { ...status, phase: "Running" };

  const unfinished = earlyVerdict && earlyVerdict.phase !== "Successful" ? "Inconclusive" : "Successful";
  const ended = withResults(plans, status, (plan, result) => cutShort(plan, result, unfinished));
  return { ...ended, ...conclude(plans, ended, earlyVerdict), completedAt: timestamp(now) };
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

function conclude(plans: readonly MetricPlan[], status: AnalysisStatus, earlyVerdict: RunVerdict | undefined): RunVerdict {
  const own: RunVerdict[] = [];
  const cancelled: RunVerdict[] = [];
  for (const plan of plans) {
    const result = resultOf(status, plan.name);
    if (!result || result.dryRun || !isVerdict(result.phase) || result.phase === "Successful") continue;
    (wasCutShort(result) ? cancelled : own).push({ phase: result.phase, message: verdictMessage(plan, result) });
  }
  // Among equals the first is the reason: a metric's own verdict, then the order, then what the order did to others.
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
