import { DAY, HOUR, MINUTE } from "../../../shared/base/time.ts";
import type { Sample } from "./history.ts";
import { MEASUREMENTS, type Signal } from "./signals.ts";

/** An hour of the day tells us something once it has this many minutes of data, on this many days. */
const MIN_MINUTES = 30;
export const MIN_DAYS = 2;
/** A threshold that is exceeded for this many minutes is an incident. Anything shorter is noise. */
const INCIDENT_MINUTES = 10;
/** An incident may dip under the threshold, as a crash loop does between restarts. */
const MAX_LULL_MINUTES = 5;
/** The share of starts that noise may fail, for each of a gate's four metrics. */
const FALSE_ALARMS = 0.0025;

/**
 * How high a signal gets at its worst time of an ordinary day, or `undefined` if the history is too short to say. Each
 * hour of the day is represented by its median day, so an incident counts only if it comes back on most days.
 */
export function usualPeak(samples: readonly Sample[]): number | undefined {
  const byHour = new Map<number, number[]>();
  for (const { at, value } of samples) append(byHour, Math.floor(at / HOUR), value);
  const byTimeOfDay = new Map<number, number[]>();
  for (const [hour, values] of byHour) {
    if (values.length >= MIN_MINUTES) append(byTimeOfDay, hour % (DAY / HOUR), quantile(values, 0.9));
  }
  const usual = [...byTimeOfDay.values()].filter((days) => days.length >= MIN_DAYS).map((days) => quantile(days, 0.5));
  return usual.length > 0 ? Math.max(...usual) : undefined;
}

type Rule = Pick<Signal, "unit" | "failureLimit" | "thresholdFor" | "ceiling">;

/** The signal's margin above its usual peak, widened by as little as keeps brief spikes from failing releases. */
export function thresholdOf(signal: Rule, peak: number, samples: readonly Sample[]): number {
  const { unit, ceiling = Infinity, failureLimit } = signal;
  const least = roundedUp(signal.thresholdFor(peak));
  const wider =
    unit === "count" ? [least + 1, least + 2] : [1.25, 1.5, 2, 3].map((factor) => roundedUp(factor * least));
  const isQuiet = (threshold: number): boolean =>
    startsFailedBySpikes(samples, threshold, failureLimit) <= (FALSE_ALARMS * samples.length) / MEASUREMENTS;
  // If no threshold in reach is quiet, a higher one would only miss more. The backtest then shows what to expect.
  return [least, ...wider.filter((threshold) => threshold < ceiling)].find(isQuiet) ?? least;
}

/** How many of a gapless backtest's starts the brief stretches above a threshold can be expected to fail. */
function startsFailedBySpikes(samples: readonly Sample[], threshold: number, failureLimit: number): number {
  const lengths: number[] = [];
  let last = -Infinity;
  for (const { at } of samples.filter(({ value }) => value > threshold)) {
    const minutes = (at - last) / MINUTE;
    lengths.push(minutes <= MAX_LULL_MINUTES ? (lengths.pop() ?? 0) + minutes : 1);
    last = at;
  }
  return lengths
    .filter((length) => length > failureLimit && length < INCIDENT_MINUTES)
    .reduce((sum, length) => sum + (length + MEASUREMENTS - 1 - 2 * failureLimit) / MEASUREMENTS, 0);
}

/** To two digits, which is all that a history can justify. */
function roundedUp(value: number): number {
  if (value <= 0 || !Number.isFinite(value)) return Math.max(value, 0);
  const unit = 10 ** (Math.floor(Math.log10(value)) - 1);
  return Number((Math.ceil(value / unit - 1e-9) * unit).toPrecision(2));
}

/** The lower of two neighbours, so that of two days the better one counts. */
function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? NaN;
}

function append(lists: Map<number, number[]>, key: number, value: number): void {
  const list = lists.get(key) ?? [];
  list.push(value);
  lists.set(key, list);
}
