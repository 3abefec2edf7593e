import { SECOND, timestamp, type Instant } from "../../../shared/base/time.ts";
import { judge } from "../../../shared/expr/condition.ts";
import { NO_DATA_ANNOTATION } from "../../../shared/kinds/analysis-run/no-data.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import {
  inFlight,
  resultOf,
  type AnalysisStatus,
  type Measurement,
  type MetricResult,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict, type Verdict } from "../../../shared/kinds/run.ts";
import type { ProviderDescription, ProviderResult, ProviderVerdict, Reading } from "../providers/provider.ts";
import { noDataReason } from "./reason.ts";

/** The delay before a retry after an error, whatever the metric's interval. */
const RETRY_INTERVAL = 10 * SECOND;

/** The subjects whose one number a chart can read from the value itself. */
const WHOLE_RESULT = ["result", "result[0]", "result[*]"];

const PHASE_WITHOUT_DATA = { pass: "Successful", fail: "Failed", inconclusive: "Inconclusive" } as const;

/** A measurement without `startedAt`, which the caller adds. */
export type MeasurementResult = Omit<Measurement, "startedAt">;

interface MetricQuery extends Pick<ProviderDescription, "query" | "shape"> {
  readonly plan: MetricPlan;
  /** The metric with its secret arguments substituted, since a condition may compare against one. */
  readonly metric: Metric;
}

/** Turns a provider's result into a measurement, by the no-data policy if that applies, or else by the conditions. */
export function assessProviderResult(
  providerResult: ProviderResult,
  { plan, metric, query, shape }: MetricQuery,
  now: Instant,
): MeasurementResult {
  const { metadata } = providerResult;
  if (providerResult.type === "inFlight") {
    return {
      phase: "Running",
      message: providerResult.message,
      resumeAt: timestamp(providerResult.resumeAt),
      metadata,
    };
  }
  const { value } = providerResult;
  const finishedAt = timestamp(now);
  const lacking =
    providerResult.noData && ({ noData: true, reason: noDataReason(plan, { ...providerResult, query }) } as const);
  if (lacking && plan.noData) {
    const marked = { value, metadata: { [NO_DATA_ANNOTATION]: plan.noData, ...metadata }, ...lacking };
    const message = withQuery(`no data, and ${NO_DATA_ANNOTATION} is "${plan.noData}"`, query);
    return plan.noData === "wait"
      ? { phase: "Running", message, resumeAt: timestamp(now + (plan.interval || RETRY_INTERVAL)), ...marked }
      : { phase: PHASE_WITHOUT_DATA[plan.noData], message, finishedAt, ...marked };
  }
  const { phase, message, ...account } =
    providerResult.type === "judged"
      ? {
          phase: providerResult.phase,
          message: providerResult.message,
          reason: providerResult.reason && `${plan.name}: ${providerResult.reason}`,
        }
      : judgeReading(providerResult, { plan, metric, shape }, now);
  const explained = lacking && phase === "Error" && message ? withQuery(message, query) : message;
  return { phase, value, message: explained, finishedAt, metadata, ...account, ...lacking };
}

function judgeReading(
  { result, value, elementName }: Reading,
  { plan, metric, shape }: MetricQuery,
  now: Instant,
): Pick<Measurement, "phase" | "message" | "reason" | "noData" | "compared"> {
  const { phase, message, compared = {}, explain } = judge(result, metric, now, shape);
  const { reason, dueToNaN } = explain?.({ name: plan.name, elementName }) ?? {};
  const noData = dueToNaN || undefined;
  // Parts of a condition that holds a secret could give it away, in a form that masking would not recognize.
  const { successCondition, failureCondition } = plan.metric;
  if (metric.successCondition !== successCondition || metric.failureCondition !== failureCondition)
    return { phase, message, noData };
  const subjects = Object.keys(compared);
  const isJustTheValue = subjects.every(
    (subject) => WHOLE_RESULT.includes(subject) && compared[subject] === Number(value.replace(/[[\]]/g, "")),
  );
  return { phase, message, reason, noData, compared: isJustTheValue ? undefined : compared };
}

function withQuery(message: string, query: string | undefined): string {
  return query ? `${message}. Query: ${query.trim()}` : message;
}

/** Waiting for data counts as being in flight, but the provider has nothing to resume or cancel. */
export function awaitsData({ metadata }: Measurement): boolean {
  return metadata?.[NO_DATA_ANNOTATION] === "wait";
}

export function errorResult(message: string, retryAfter: number | undefined, now: Instant): MeasurementResult {
  const resumeAt = retryAfter === undefined ? undefined : timestamp(now + retryAfter);
  return { phase: "Error", message, finishedAt: timestamp(now), resumeAt };
}

/** A cancelled measurement is Inconclusive, unless its provider reports another phase. */
export function cancelledResult(providerResult: ProviderVerdict | undefined, now: Instant): MeasurementResult {
  const { phase = "Inconclusive", message, value } = providerResult ?? {};
  const failed = phase === "Failed" || phase === "Error";
  return { phase, value, message: failed ? message : "Metric Terminated", finishedAt: timestamp(now) };
}

export const COUNTERS = {
  Successful: "successful",
  Failed: "failed",
  Inconclusive: "inconclusive",
  Error: "error",
} as const satisfies Record<Verdict, keyof MetricResult>;

/** A measurement that a step took, resumed or cancelled. */
export interface NewMeasurement {
  readonly metric: string;
  readonly measurement: Measurement;
  /** Whether the run ended this measurement before it had a result of its own. */
  readonly cancelled?: boolean;
  /** What the provider says of the metric as a whole, such as its query. */
  readonly metadata?: MetricResult["metadata"];
}

/** Adds and counts the measurements. Results follow the spec: one for a metric that is no longer in it is dropped. */
export function withMeasurements(
  plans: readonly MetricPlan[],
  status: AnalysisStatus,
  taken: readonly NewMeasurement[],
): AnalysisStatus {
  const metricResults = plans.flatMap(({ name, dryRun }) => {
    const result = resultOf(status, name);
    const added = taken.find(({ metric }) => metric === name);
    if (!added) return result ?? [];
    const { measurement, metadata, cancelled } = added;
    const before: MetricResult = result ?? {
      name,
      phase: "Running",
      ...(dryRun && { dryRun }),
      metadata,
      measurements: [],
    };
    return withMeasurement(cancelled ? { ...before, cutShort: true } : before, measurement);
  });
  return { ...status, metricResults };
}

function withMeasurement(result: MetricResult, taken: Measurement): MetricResult {
  const { reason: _reason, noData, ...unexplained } = taken;
  const measurement = taken.phase === "Successful" ? unexplained : taken;
  const measurements = [...(inFlight(result) ? result.measurements.slice(0, -1) : result.measurements), measurement];
  const { phase } = measurement;
  if (!isVerdict(phase)) return { ...result, measurements };

  const { consecutiveError = 0, consecutiveSuccess = 0, ...rest } = result;
  const counter = COUNTERS[phase];
  return {
    ...rest,
    measurements,
    [counter]: (result[counter] ?? 0) + 1,
    ...(noData && { withoutData: { ...result.withoutData, [counter]: (result.withoutData?.[counter] ?? 0) + 1 } }),
    ...(phase === "Error" ? { consecutiveError: consecutiveError + 1 } : { count: (result.count ?? 0) + 1 }),
    ...(phase === "Successful" && { consecutiveSuccess: consecutiveSuccess + 1 }),
  };
}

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
