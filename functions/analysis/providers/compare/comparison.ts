import type { ProviderVerdict } from "../provider.ts";
import { mannWhitney, type Direction } from "./mann-whitney.ts";

export interface Criteria {
  /** The change that is bad. */
  readonly direction: Direction;
  /** An amount in the metric's unit, or if `relative` a share of the baseline's. */
  readonly minEffect: { readonly amount: number; readonly relative: boolean };
  readonly minSamples: number;
  readonly significance: number;
}

/** A canary fails when it is worse than the baseline both beyond chance and by enough to matter. */
export function judgeSamples(canary: readonly number[], baseline: readonly number[], criteria: Criteria): ProviderVerdict {
  const counts = { canarySamples: String(canary.length), baselineSamples: String(baseline.length) };
  const tooFew = shortfall(canary.length, baseline.length, criteria);
  if (tooFew !== undefined) {
    const message = `${canary.length} canary and ${baseline.length} baseline samples ${tooFew}`;
    return { type: "judged", phase: "Inconclusive", message, metadata: counts, noData: canary.length === 0 };
  }

  const { u, p } = mannWhitney(canary, baseline, criteria.direction);
  const medians = { canary: median(canary), baseline: median(baseline) };
  const means = { canary: mean(canary), baseline: mean(baseline) };
  const significant = p < criteria.significance;
  // Errors in a third of the samples leave the median at zero, and one wild baseline sample can hide a shift of means.
  const failed = significant && (matters(medians, criteria) || matters(means, criteria));
  const finding = failed
    ? "the canary is worse"
    : significant
      ? "the change is less than minEffect"
      : "no significant change for the worse";
  const against = (pair: typeof means): string => `${rounded(pair.canary)} against ${rounded(pair.baseline)}`;
  return {
    type: "judged",
    phase: failed ? "Failed" : "Successful",
    value: rounded(medians.canary - medians.baseline),
    message: `${finding}: median ${against(medians)}, mean ${against(means)}, p = ${rounded(p)}`,
    metadata: { ...counts, u: String(u), pValue: String(p) },
  };
}

function shortfall(m: number, n: number, { minSamples, direction, significance }: Criteria): string | undefined {
  if (Math.min(m, n) < minSamples) return `are too few: each needs ${minSamples}`;
  // If not even the worst canary could fail, a pass would mean nothing.
  const ranks = Array.from({ length: m + n }, (_, rank) => rank);
  const { p } = mannWhitney(ranks.slice(n), ranks.slice(0, n), direction === "either" ? direction : "increase");
  return p < significance ? undefined : `are too few to show any change at a significance of ${significance}`;
}

function matters(
  { canary, baseline }: { canary: number; baseline: number },
  { direction, minEffect }: Criteria,
): boolean {
  if (minEffect.amount === 0) return true;
  const change = canary - baseline;
  const worseBy = { increase: change, decrease: -change, either: Math.abs(change) }[direction];
  const least = minEffect.relative ? minEffect.amount * Math.abs(baseline) : minEffect.amount;
  // Infinite samples can make it NaN, which is not known to be small.
  return Number.isNaN(worseBy) || (worseBy > 0 && worseBy >= least);
}

function mean(values: Iterable<number> & { readonly length: number }): number {
  return [...values].reduce((sum, value) => sum + value, 0) / values.length;
}

function median(values: readonly number[]): number {
  const middle = (values.length - 1) / 2;
  return mean(
    Float64Array.from(values)
      .sort()
      .subarray(Math.floor(middle), Math.ceil(middle) + 1),
  );
}

function rounded(value: number): string {
  return String(Number(value.toPrecision(4)));
}
