import { metricDueAt } from "../../functions/analysis/index.ts";
import { truncate } from "../../shared/base/text.ts";
import { formatDuration, SECOND, type Instant } from "../../shared/base/time.ts";
import { planMetricsIfValid, type MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import type { AnalysisSpec } from "../../shared/kinds/analysis-run/spec.ts";
import {
  inFlight,
  resultOf,
  wasCutShort,
  type AnalysisStatus,
  type Measurement,
  type MetricResult,
} from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, reasonOf } from "../../shared/kinds/run.ts";
import { paint, painted, plain, table } from "../terminal/text.ts";
import type { View } from "./view.ts";

const MAX_NAME_CHARS = 40;
const MAX_VALUE_CHARS = 24;
const MAX_NEWS_VALUE_CHARS = 200;
const WIDTH = 10;
const MARKS = [
  ["successful", "Successful", "✔"],
  ["failed", "Failed", "✖"],
  ["inconclusive", "Inconclusive", "?"],
  ["error", "Error", "!"],
] as const;

/** A row for each metric, and below them what the latest measurements had to say. */
export const analysisView: View<AnalysisSpec, AnalysisStatus> = {
  frame(run, now) {
    const plans = planMetricsIfValid(run);
    if (plans.length === 0) return [];
    const header = [
      "METRIC",
      "PHASE",
      "VALUE",
      "TAKEN",
      "TALLY",
      "TREND",
      ...(isVerdict(run.status.phase) ? [] : ["NEXT"]),
    ];
    const rows = plans.map((plan) => row(plan, run.status, now));
    const remarks = (run.status.metricResults ?? []).flatMap((result) => remark(result, reasonOf(run) ?? ""));
    return [...table(header, rows), ...(remarks.length > 0 ? ["", ...remarks] : [])];
  },
  news: (run, before) => analysisNews(run.status, before?.status),
};

function row(plan: MetricPlan, status: AnalysisStatus, now: Instant): string[] {
  const result = resultOf(status, plan.name);
  const measurements = result?.measurements ?? [];
  const latest = measurements.findLast(({ finishedAt, value }) => finishedAt !== undefined || value !== undefined);
  const tally = MARKS.flatMap(([counter, phase, mark]) =>
    result?.[counter] ? painted(phase, `${result[counter]}${mark}`) : [],
  );
  return [
    truncate(plain(plan.name), MAX_NAME_CHARS) + (plan.dryRun ? paint.dim(" (dry run)") : ""),
    phaseOf(result, status),
    latest?.value ? truncate(shortValue(latest.value), MAX_VALUE_CHARS) : "-",
    `${result?.count ?? 0}${Number.isFinite(plan.count) ? `/${plan.count}` : ""}`,
    tally.join(" "),
    sparkline(measurements),
    next(plan, status, now),
  ];
}

function phaseOf(result: MetricResult | undefined, status: AnalysisStatus): string {
  if (!result) return isVerdict(status.phase) ? paint.dim("not started") : "Pending";
  return wasCutShort(result) ? paint.dim("cut short") : painted(result.phase);
}

function next(plan: MetricPlan, status: AnalysisStatus, now: Instant): string {
  const due = metricDueAt(plan, status);
  if (due === undefined) return "";
  if (inFlight(resultOf(status, plan.name))) return "waiting";
  return due > now ? formatDuration(Math.ceil((due - now) / SECOND) * SECOND) : "now";
}

function remark({ name, measurements }: MetricResult, verdict: string): string[] {
  const { message, reason, phase, noData } = measurements.at(-1) ?? {};
  // Argo's message for a condition that met no data says how to guard it.
  const text = reason && !(noData && phase === "Error") ? reason : message;
  const warning = measurements.map(warningOf).findLast(Boolean);
  return [
    // The verdict's own line may quote it.
    ...(text && !verdict.includes(text) ? [plain(text === reason ? text : `${name}: ${text}`)] : []),
    ...(warning ? [paint.yellow(plain(`${name}: ${warning}`))] : []),
  ];
}

/** A line for each measurement that has finished since `before`, or has begun to take its time. */
function analysisNews(status: AnalysisStatus, before: AnalysisStatus | undefined): string[] {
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
    value && truncate(shortValue(value), MAX_NEWS_VALUE_CHARS),
    message,
    warningOf(measurement),
  ];
  return plain(parts.filter(Boolean).join("  "));
}

const BARS = "▁▂▃▄▅▆▇█";

/** A value for the eye: long fractions are cut to six figures, and `-o json` has them whole. */
export function shortValue(value: string): string {
  const isNumeric = /^[\d\s.,[\]eE+-]*$/.test(value.replace(/NaN|Inf/g, ""));
  // Cut and not rounded, so that 0.9999999 does not look as if it had reached 1.
  return plain(isNumeric ? value.replace(/(\.0*\d{6})\d+/g, "$1") : value);
}

/** A provider's warning that it judged only part of the result, such as the first of several series. */
function warningOf({ metadata }: Measurement): string | undefined {
  return metadata?.warnings && `warning: ${metadata.warnings}`;
}

/** A bar for each recent measurement, in the colour of its phase. One that has no number is a dot. */
export function sparkline(measurements: readonly Measurement[]): string {
  const points = measurements
    .filter(({ finishedAt }) => finishedAt !== undefined)
    .slice(-WIDTH)
    .map(({ phase, value = "" }) => ({
      phase,
      number: Number(/^[["\s]*(-?[\d.]+(?:e[+-]?\d+)?)(?:[\]",\s]|$)/i.exec(value)?.[1]),
    }));
  const numbers = points.map(({ number }) => number).filter(Number.isFinite);
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const bar = (number: number): string => {
    const height = high > low ? (number - low) / (high - low) : 0.4;
    return Number.isFinite(number) ? BARS.charAt(Math.round(height * (BARS.length - 1))) : "·";
  };
  return points.map(({ phase, number }) => painted(phase, bar(number))).join("");
}
