import type { Measurement } from "../../shared/kinds/analysis-run/status.ts";
import { painted, plain } from "../terminal/text.ts";

const BARS = "▁▂▃▄▅▆▇█";
const WIDTH = 10;

/** A value for the eye: long fractions are cut to six figures, and `-o json` has them whole. */
export function shortValue(value: string): string {
  const isNumeric = /^[\d\s.,[\]eE+-]*$/.test(value.replace(/NaN|Inf/g, ""));
  // Cut and not rounded, so that 0.9999999 does not look as if it had reached 1.
  return plain(isNumeric ? value.replace(/(\.0*\d{6})\d+/g, "$1") : value);
}

/** A provider's warning that it judged only part of the result, such as the first of several series. */
export function warningOf({ metadata }: Measurement): string | undefined {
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
