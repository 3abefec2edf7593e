import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Measurement } from "../../../shared/kinds/analysis-run/status.ts";
import type { Phase } from "../../../shared/kinds/run.ts";
import { truncate } from "../../../shared/base/text.ts";
import type { Instant } from "../../../shared/base/time.ts";
import { thresholdsOf, type Threshold } from "./thresholds.ts";
import { numberOf, numbersAt, numberText } from "./values.ts";

const MAX_PLOTS = 4;
const MAX_BRIEF_CHARS = 60;

/** One measurement on a chart. */
export interface Point {
  readonly at: Instant;
  readonly phase: Phase;
  /** Several for a list, and none for NaN, text or an error. */
  readonly numbers: readonly number[];
  /** The one that was compared, which the line goes through. It may be infinite. */
  readonly number?: number;
  readonly label: string;
}

/** One part of a metric's result over time. Most metrics have just one. */
export interface Plot {
  readonly subject: string;
  readonly thresholds: readonly Threshold[];
  readonly points: readonly Point[];
}

/** A plot for each thing that the conditions compare, or else one of the whole result. None is without a number. */
export function plotsOf(metric: Metric, measurements: readonly Measurement[]): Plot[] {
  const thresholds = thresholdsOf(metric);
  const finished = measurements.filter(({ finishedAt }) => finishedAt !== undefined);
  const plot = (subject: string, own: readonly Threshold[]): Plot => ({
    subject,
    thresholds: own,
    points: finished.map((measurement) => pointOf(measurement, subject, own)),
  });
  const hasNumber = ({ points }: Plot): boolean => points.some(({ number }) => Number.isFinite(number));
  const plots = [...new Set(thresholds.map(({ subject }) => subject))]
    .map((subject) =>
      plot(
        subject,
        thresholds.filter((threshold) => threshold.subject === subject),
      ),
    )
    .filter(hasNumber);
  // Where nothing that was compared can be drawn, the value is, with no line.
  const whole = thresholds.some(({ part }) => part) ? [] : [plot("result", [])].filter(hasNumber);
  return plots.length > 0 ? plots.slice(0, MAX_PLOTS) : whole;
}

function pointOf(measurement: Measurement, subject: string, thresholds: readonly Threshold[]): Point {
  const { startedAt, phase, value, compared } = measurement;
  const path = thresholds.length === 0 ? [] : thresholds[0]?.part?.path;
  const read = path ? numbersAt(value, path) : [];
  const kept = thresholds.length > 0 && compared && Object.hasOwn(compared, subject) ? compared[subject] : undefined;
  const number = kept === undefined ? decidingNumber(read, thresholds) : numberOf(kept);
  const numbers = (read.length > 1 ? read : [number ?? NaN]).filter(Number.isFinite);
  const point = { at: Date.parse(startedAt), phase, numbers };
  if (number === undefined) {
    const missing = phase === "Error" ? "error" : "no value";
    return { ...point, label: truncate(textOf((path ? value : undefined) ?? missing), 10) };
  }
  const label = numberText(
    number,
    thresholds.map((threshold) => threshold.value),
  );
  return { ...point, number: Number.isNaN(number) ? undefined : number, label };
}

function decidingNumber(numbers: readonly number[], thresholds: readonly Threshold[]): number | undefined {
  if (numbers.length === 0) return undefined;
  const [lowest, highest] = [Math.min(...numbers), Math.max(...numbers)];
  const beyond = thresholds.find(({ zone, value }) => (zone?.side === "below" ? lowest < value : highest > value));
  return (beyond ?? thresholds[0])?.part?.deciding === "lowest" ? lowest : highest;
}

/** A measurement in a few words: the numbers that its conditions compared, or else its value as it came. */
export function briefOf(metric: Metric, measurement: Measurement): string | undefined {
  const plots = plotsOf(metric, [measurement]).filter(({ thresholds }) => thresholds.length > 0);
  const parts = plots.flatMap(({ subject, points }) =>
    points.map(({ label }) =>
      /^result(\[[0*]\])?$/.test(subject) ? label : `${subject.replace(/^result\./, "")} ${label}`,
    ),
  );
  if (parts.length > 0) return truncate(parts.join(", "), MAX_BRIEF_CHARS);
  return measurement.value === undefined ? undefined : wholeValue(measurement.value);
}

export function wholeValue(value: string): string {
  return truncate(textOf(value), MAX_BRIEF_CHARS);
}

function textOf(value: string): string {
  const bare = value.trim().replace(/^\[([^,[\]]*)\]$/, "$1");
  return bare === "" ? "empty" : bare;
}
