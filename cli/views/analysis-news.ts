import {
  inFlight,
  resultOf,
  type AnalysisStatus,
  type Measurement,
  type MetricResult,
} from "../../shared/kinds/analysis-run/status.ts";
import { truncate } from "../../shared/text.ts";
import { plain } from "../terminal/text.ts";
import { shortValue, warningOf } from "./analysis-values.ts";

const MAX_VALUE_CHARS = 200;

/** A line for each measurement that has finished since `before`, or has begun to take its time. */
export function analysisNews(status: AnalysisStatus, before: AnalysisStatus | undefined): string[] {
  return (status.metricResults ?? []).flatMap((result) => {
    const earlier = before && resultOf(before, result.name);
    const finished = result.measurements.filter(({ finishedAt }) => finishedAt !== undefined);
    const fresh = finished.slice(Math.max(0, finished.length - (taken(result) - taken(earlier))));
    const [flying, flew] = [inFlight(result), inFlight(earlier)];
    const begun = flying && (flying.startedAt !== flew?.startedAt || flying.message !== flew.message) ? [flying] : [];
    return [...fresh, ...begun].map((measurement) => line(result, measurement));
  });
}

function taken(result: MetricResult | undefined): number {
  return (result?.count ?? 0) + (result?.error ?? 0);
}

function line({ name, dryRun }: MetricResult, measurement: Measurement): string {
  const { phase, value, message, startedAt, finishedAt } = measurement;
  const time = (finishedAt ?? startedAt).replace(/\.\d+Z$/, "Z");
  const parts = [
    time,
    dryRun ? `${name} (dry run)` : name,
    phase,
    value && truncate(shortValue(value), MAX_VALUE_CHARS),
    message,
    warningOf(measurement),
  ];
  return plain(parts.filter(Boolean).join("  "));
}
