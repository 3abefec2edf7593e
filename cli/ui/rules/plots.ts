import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Measurement } from "../../../shared/kinds/analysis-run/status.ts";
import type { Phase } from "../../../shared/kinds/run.ts";
import { truncate } from "../../../shared/base/text.ts";
import type { Instant } from "../../../shared/base/time.ts";
import { thresholdsOf, type Threshold } from "./thresholds.ts";
import { numbersAt, numberText, pathText, type ValuePath } from "./values.ts";

const MAX_PLOTS = 4;
const MAX_BRIEF_CHARS = 60;

/** One measurement on a chart. */
export interface Point {
  readonly at: Instant;
  readonly phase: Phase;
  /** Several for a list, and none for NaN, text or an error. */
  readonly numbers: readonly number[];
  /** The one of them that the line goes through. */
  readonly number?: number;
  readonly label: string;
}

/** One part of a metric's result over time. Most metrics have just one. */
export interface Plot {
  readonly subject: string;
  readonly thresholds: readonly Threshold[];
  readonly points: readonly Point[];
}

/** A plot for each part of the result that the conditions compare, or else one of the whole. None is without a number. */
export function plotsOf(metric: Metric, measurements: readonly Measurement[]): Plot[] {
  const thresholds = thresholdsOf(metric);
  const paths = new Map(thresholds.map(({ path }) => [pathText(path), path]));
  const finished = measurements.filter(({ finishedAt }) => finishedAt !== undefined);
  const plot = (subject: string, path: ValuePath): Plot => {
    const own = thresholds.filter((threshold) => pathText(threshold.path) === subject);
    return { subject, thresholds: own, points: finished.map((measurement) => pointOf(measurement, path, own)) };
  };
  const plots = paths.size > 0 ? [...paths].map(([subject, path]) => plot(subject, path)) : [plot("result", [])];
  return plots.filter(({ points }) => points.some(({ number }) => number !== undefined)).slice(0, MAX_PLOTS);
}

function pointOf({ startedAt, phase, value }: Measurement, path: ValuePath, thresholds: readonly Threshold[]): Point {
  const numbers = numbersAt(value, path);
  const point = { at: Date.parse(startedAt), phase, numbers };
  if (numbers.length === 0)
    return { ...point, label: truncate(textOf(value ?? (phase === "Error" ? "error" : "no value")), 10) };
  const [lowest, highest] = [Math.min(...numbers), Math.max(...numbers)];
  const beyond = thresholds.find(({ zone, value: limit }) =>
    zone?.side === "below" ? lowest < limit : highest > limit,
  );
  const number = (beyond ?? thresholds[0])?.deciding === "lowest" ? lowest : highest;
  const limits = thresholds.map((threshold) => threshold.value);
  return { ...point, number, label: numberText(number, limits) };
}

/** A measurement's value in a few words: the numbers that its conditions looked at, if they can be told. */
export function briefOf(metric: Metric, measurement: Measurement): string | undefined {
  const plots = plotsOf(metric, [measurement]);
  const parts = plots.flatMap(({ subject, thresholds, points }) =>
    points.map(({ numbers, label }) => {
      const limits = thresholds.map(({ value }) => value);
      const ends = [Math.min(...numbers), Math.max(...numbers)].map((end) => numberText(end, limits));
      const text = numbers.length > 1 ? [...new Set(ends)].join(" to ") : label;
      return plots.length > 1 ? `${subject.replace(/^result\./, "")} ${text}` : text;
    }),
  );
  if (parts.length > 0) return parts.join(", ");
  return measurement.value === undefined ? undefined : truncate(textOf(measurement.value), MAX_BRIEF_CHARS);
}

function textOf(value: string): string {
  const bare = value.trim().replace(/^\[([^,[\]]*)\]$/, "$1");
  return bare === "" ? "empty" : bare;
}
