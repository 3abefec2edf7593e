import { DAY, HOUR, MINUTE, SECOND, type Instant } from "../../../shared/base/time.ts";
import { numberText } from "./values.ts";

type Range = [number, number];

/** What may lie between two ticks of the time axis. */
export const TIME_STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
];

/** In whole milliseconds: from a fraction, uPlot puts every tick just before its minute. */
export function timeRange(times: readonly Instant[]): Range {
  const [from, to] = around(times, 0.07, () => 30 * SECOND);
  return [Math.floor(from), Math.ceil(to)];
}

export function numberRange(numbers: readonly number[]): Range {
  // The axis cannot be divided past these, and a wild value must not hang the page.
  const clamped = numbers.map((number) => Math.max(-1e30, Math.min(1e30, number)));
  return around(clamped, 0.22, (only) => Math.max(Math.abs(only) / 10, 1e-3));
}

/** From the least to the greatest, with a share more at each end. One value alone is put in the middle. */
function around(values: readonly number[], share: number, marginOfOne: (only: number) => number): Range {
  const [least, greatest] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const isFlat = greatest - least <= Math.max(Math.abs(greatest) * 1e-12, 1e-20);
  const margin = isFlat ? marginOfOne(greatest) : (greatest - least) * share;
  return [least - margin, greatest + margin];
}

/** In the reader's zone, as precisely as `step` calls for. */
export function clockText(at: Instant, step: number): string {
  if (step >= DAY) return new Date(at).toLocaleDateString(undefined, { month: "short", day: "numeric" });
  const second = step < MINUTE ? "2-digit" : undefined;
  return new Date(at).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

export function tickText(tick: number): string {
  const size = Math.abs(tick);
  if (size >= 1e15) return numberText(tick);
  if (size >= 1e5) return tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 6 });
  return String(Number(tick.toPrecision(12)));
}
