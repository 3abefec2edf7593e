import type { Path } from "../../errors.ts";
import { InvalidDuration, parseDuration } from "../../units/duration.ts";
import { InvalidAnalysis, invalidSpecMessage } from "./invalid-analysis.ts";
import type { Metric } from "./spec.ts";

const DEFAULT_CONSECUTIVE_ERROR_LIMIT = 4;

/** When a metric is measured and what ends it, with Argo's defaults filled in. Durations are in milliseconds. */
export interface MetricSchedule {
  readonly initialDelay: number;
  readonly interval: number;
  /** `Infinity` for a metric that has an interval and no count. */
  readonly count: number;
  /** `Infinity` if it is disabled. */
  readonly failureLimit: number;
  readonly inconclusiveLimit: number;
  readonly consecutiveErrorLimit: number;
  /** `Infinity` if it is disabled. */
  readonly consecutiveSuccessLimit: number;
}

/** Whether Argo reads a count or a limit as written. Other text counts as 0 there, and so it does here. */
export function isInteger(value: number | string): boolean {
  return typeof value === "number" || /^[+-]?\d+$/.test(value);
}

/** Applies Argo's rules in Argo's order to the `index`th metric, whose arguments have been substituted. */
export function scheduleOf(metric: Metric, index: number): MetricSchedule {
  function refuse(field: keyof Metric, cause: string, advice = cause): never {
    throw invalidMetric(metric, index, [field], cause, advice);
  }

  function duration(field: "interval" | "initialDelay", argoName: string): number {
    try {
      return Math.max(0, Math.ceil(parseDuration(metric[field] || "0")));
    } catch (error) {
      if (!(error instanceof InvalidDuration)) throw error;
      return refuse(field, `invalid ${argoName} string: ${error.message}`, `${field} ${error.advice}`);
    }
  }

  const count = integer(metric.count);
  const failures = integer(metric.failureLimit);
  const streak = integer(metric.consecutiveSuccessLimit);
  const inconclusives = integer(metric.inconclusiveLimit);
  const errors = integer(metric.consecutiveErrorLimit ?? DEFAULT_CONSECUTIVE_ERROR_LIMIT);

  if (streak < 0) refuse("consecutiveSuccessLimit", "consecutiveSuccessLimit must be >= 0");
  if (failures < -1) refuse("failureLimit", "failureLimit must be >= 0, or -1 to be disabled");
  if (failures === -1 && streak === 0) {
    refuse("failureLimit", "failureLimit and consecutiveSuccessLimit cannot both be disabled");
  }
  if (inconclusives < 0) refuse("inconclusiveLimit", "inconclusiveLimit must be >= 0");
  if (errors < 0) refuse("consecutiveErrorLimit", "consecutiveErrorLimit must be >= 0");
  // Argo takes a negative count as reached by any first result, even a tolerated failure or an error, and passes.
  if (count < 0) refuse("count", "count must be >= 0");
  if (count > 0) {
    if (failures >= 0 && count < failures + streak) {
      const sum = `failureLimit + consecutiveSuccessLimit (${failures} + ${streak})`;
      refuse("count", `count (${count}) must be >= ${sum} if both >= 0`);
    }
    if (count < streak) refuse("count", "count must be >= consecutiveSuccessLimit");
    if (count < inconclusives) refuse("count", "count must be >= inconclusiveLimit");
  }
  if (count > 1 && !metric.interval) refuse("count", "interval must be specified when count > 1");

  return {
    interval: duration("interval", "interval"),
    initialDelay: duration("initialDelay", "startDelay"),
    count: count || (metric.interval ? Infinity : 1),
    failureLimit: failures === -1 ? Infinity : failures,
    inconclusiveLimit: inconclusives,
    consecutiveErrorLimit: errors,
    consecutiveSuccessLimit: streak || Infinity,
  };
}

/** `cause` is Argo's wording, and `advice` what a person is told. */
export function invalidMetric(metric: Metric, index: number, at: Path, cause: string, advice = cause): InvalidAnalysis {
  return new InvalidAnalysis(
    ["spec", "metrics", index, ...at],
    `metric ${JSON.stringify(metric.name)}: ${advice}`,
    invalidSpecMessage(`metrics[${index}]: ${cause}`),
  );
}

function integer(value: number | string = 0): number {
  return isInteger(value) ? Number(value) : 0;
}
