import { NO_DATA_ANNOTATION } from "../../../shared/kinds/analysis-run/no-data.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import { TERMINATED, type Measurement } from "../../../shared/kinds/analysis-run/status.ts";
import { timestamp, type Instant } from "../../../shared/units/time.ts";
import { evaluateConditions } from "../../../shared/conditions/judge.ts";
import type { ProviderDescription, ProviderVerdict, ProviderResult } from "../providers/provider.ts";
import { RETRY_INTERVAL } from "./due.ts";

const PHASE_WITHOUT_DATA = { pass: "Successful", fail: "Failed", inconclusive: "Inconclusive" } as const;

/** A measurement but for when it started. */
export type MeasurementResult = Omit<Measurement, "startedAt">;

interface MetricQuery extends Pick<ProviderDescription, "query" | "shape"> {
  readonly plan: MetricPlan;
  /** With the values of secrets, which a condition may compare against. */
  readonly metric: Metric;
}

/** What a provider's answer comes to, by the metric's no-data policy if that applies, else by its conditions. */
export function assessProviderResult(outcome: ProviderResult, { plan, metric, query, shape }: MetricQuery, now: Instant): MeasurementResult {
  const { metadata } = outcome;
  if (outcome.type === "inFlight") {
    return { phase: "Running", message: outcome.message, resumeAt: timestamp(outcome.resumeAt), metadata };
  }
  const { value } = outcome;
  if (outcome.noData && plan.noData) {
    const marked = { value, metadata: { [NO_DATA_ANNOTATION]: plan.noData, ...metadata } };
    const message = withQuery(`no data, and ${NO_DATA_ANNOTATION} is "${plan.noData}"`, query);
    return plan.noData === "wait"
      ? { phase: "Running", message, resumeAt: timestamp(now + (plan.interval || RETRY_INTERVAL)), ...marked }
      : { phase: PHASE_WITHOUT_DATA[plan.noData], message, finishedAt: timestamp(now), ...marked };
  }
  const { phase, message } = outcome.type === "judged" ? outcome : evaluateConditions(outcome.result, metric, now, shape);
  const explained = outcome.noData && phase === "Error" && message ? withQuery(message, query) : message;
  return { phase, value, message: explained, finishedAt: timestamp(now), metadata };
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

/** Unless the provider knows better, a measurement that never finished has shown nothing. */
export function cancelledResult(outcome: ProviderVerdict | undefined, now: Instant): MeasurementResult {
  const { phase = "Inconclusive", message, value } = outcome ?? {};
  const failed = phase === "Failed" || phase === "Error";
  return { phase, value, message: failed ? message : TERMINATED, finishedAt: timestamp(now) };
}
