import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { CUT_SHORT, inFlight, type MetricResult } from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict, type Verdict } from "../../../shared/kinds/run.ts";
import { counted } from "../../../shared/text.ts";

interface MetricVerdict {
  readonly phase: Verdict;
  /** The limit that was broken or missed, in Argo's words. */
  readonly reason?: string;
}

/** What a metric's counters amount to, if they are enough to end it. The order is Argo's. */
export function metricVerdictOf(plan: MetricPlan, result: MetricResult): MetricVerdict | undefined {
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
export function assessMetric(plan: MetricPlan, result: MetricResult): MetricResult {
  const judgement = isVerdict(result.phase) || inFlight(result) ? undefined : metricVerdictOf(plan, result);
  if (!judgement) return result;
  const { phase, reason } = judgement;
  const message =
    result.dryRun && reason ? `Metric assessed ${phase} due to ${reason}` : result.measurements.at(-1)?.message;
  return { ...result, phase, message };
}

/** Ends a metric because its run is ending. */
export function cutShort(plan: MetricPlan, result: MetricResult, phase: Verdict): MetricResult {
  if (isVerdict(result.phase)) return result;
  const count = result.count ?? 0;
  const progress = Number.isFinite(plan.count)
    ? `${count} of ${plan.count} measurements`
    : counted(count, "measurement");
  const last = result.measurements.at(-1)?.message;
  return { ...result, phase, message: `${CUT_SHORT} after ${progress}${last ? `: ${last}` : ""}` };
}
