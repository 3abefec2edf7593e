import type { RunEvent } from "../../../shared/engine/reconciler.ts";
import {
  resultOf,
  wasCutShort,
  type AnalysisStatus,
  type MetricResult,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";

/** Argo's event for each metric that has ended since `before`. */
export function metricEvents(before: AnalysisStatus, after: AnalysisStatus): RunEvent[] {
  return (after.metricResults ?? [])
    .filter(({ name, phase }) => isVerdict(phase) && !isVerdict(resultOf(before, name)?.phase))
    .map((result) => ({
      ...metricCompleted(result),
      data: { metric: result.name, dryRun: result.dryRun ?? false, cutShort: wasCutShort(result) },
    }));
}

export function metricCompleted({ name, phase }: Pick<MetricResult, "name" | "phase">): RunEvent {
  return { type: `Metric${phase}`, message: `Metric '${name}' Completed. Result: ${phase}` };
}
