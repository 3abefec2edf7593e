import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import {
  inFlight,
  resultOf,
  type AnalysisStatus,
  type Measurement,
  type MetricResult,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict, type Verdict } from "../../../shared/kinds/run.ts";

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
    const { measurement, metadata } = added;
    return withMeasurement(
      result ?? { name, phase: "Running", ...(dryRun && { dryRun }), metadata, measurements: [] },
      measurement,
    );
  });
  return { ...status, metricResults };
}

function withMeasurement(result: MetricResult, measurement: Measurement): MetricResult {
  const measurements = [...(inFlight(result) ? result.measurements.slice(0, -1) : result.measurements), measurement];
  const { phase } = measurement;
  if (!isVerdict(phase)) return { ...result, measurements };

  const { consecutiveError = 0, consecutiveSuccess = 0, ...rest } = result;
  return {
    ...rest,
    measurements,
    [COUNTERS[phase]]: (result[COUNTERS[phase]] ?? 0) + 1,
    ...(phase === "Error" ? { consecutiveError: consecutiveError + 1 } : { count: (result.count ?? 0) + 1 }),
    ...(phase === "Successful" && { consecutiveSuccess: consecutiveSuccess + 1 }),
  };
}
