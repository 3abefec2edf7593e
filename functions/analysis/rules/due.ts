import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { resultOf, type AnalysisStatus } from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { SECOND, type Instant } from "../../../shared/units/time.ts";

/** After an error, whatever the metric's interval. */
export const RETRY_INTERVAL = 10 * SECOND;

/** When the metric is next measured, or its measurement in flight looked at. `undefined` once it has ended. */
export function metricDueAt(plan: MetricPlan, status: AnalysisStatus): Instant | undefined {
  const result = resultOf(status, plan.name);
  if (status.startedAt === undefined || isVerdict(status.phase) || isVerdict(result?.phase)) return undefined;
  const last = result?.measurements.at(-1);
  if (!last) return Date.parse(status.startedAt) + plan.initialDelay;
  const notBefore = Date.parse(last.resumeAt ?? last.startedAt);
  if (last.finishedAt === undefined) return notBefore;
  return Math.max(notBefore, Date.parse(last.finishedAt) + (last.phase === "Error" ? RETRY_INTERVAL : plan.interval));
}
