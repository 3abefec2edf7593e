import * as z from "zod";
import { messageOf, pathText } from "../../../../shared/base/errors.ts";
import { compareSchema, type CompareConfig } from "../../../../shared/kinds/analysis-run/providers.ts";
import type { Provider, ProviderContext, ProviderVerdict } from "../provider.ts";
import type { ConfiguredProvider } from "../providers.ts";
import { mannWhitney, type Direction } from "./mann-whitney.ts";

type ComparedProviders = Readonly<Record<"canary" | "baseline", ConfiguredProvider>>;

const numbers = z.array(z.custom<number | null>((value) => value === null || typeof value === "number"));
const cloudWatchSeries = z.tuple([z.object({ Values: numbers })]).transform(([{ Values }]) => Values);
const samplesSchema = z.union([numbers, cloudWatchSeries]);

/** Judges the series that one provider gives for a canary against the series that another gives for a baseline. */
export function compare(sources: ComparedProviders): Provider<CompareConfig> {
  const { canary, baseline } = sources;
  return {
    describe: (config) => ({
      history: canary.history && baseline.history,
      results: [],
      query: canary.query,
      problems: [
        // Arguments have been substituted since the spec was checked.
        ...(compareSchema.safeParse(config).error?.issues ?? []).map(
          ({ path, message }) => `${pathText(path.map(String))} ${message}`,
        ),
        ...Object.entries(sources).flatMap(([side, { problems = [] }]) =>
          problems.map((problem) => `${side}: ${problem}`),
        ),
      ],
    }),

    async measure(config, providerContext) {
      const criteria = criteriaOf(config);
      // Both are asked about the same instant.
      const now = providerContext.context.now();
      const frozen = { ...providerContext, context: { ...providerContext.context, now: () => now } };
      const [ours, theirs] = await Promise.all([
        samplesOf("canary", canary, frozen),
        samplesOf("baseline", baseline, frozen),
      ]);
      return judgeSamples(ours, theirs, criteria);
    },
  };
}

function criteriaOf({ direction, minEffect = "0", minSamples = "20", significance = "0.01" }: CompareConfig): Criteria {
  const relative = minEffect.endsWith("%");
  const amount = relative ? Number(minEffect.slice(0, -1)) / 100 : Number(minEffect);
  const amounts = { minSamples: Number(minSamples), significance: Number(significance) };
  const known = (["increase", "decrease", "either"] as const).find((word) => word === direction);
  if (!known || [amount, ...Object.values(amounts)].some(Number.isNaN)) throw new Error("a setting still has {{ in it");
  return { direction: known, minEffect: { amount, relative }, ...amounts };
}

async function samplesOf(
  side: string,
  source: ConfiguredProvider,
  providerContext: ProviderContext,
): Promise<number[]> {
  const providerResult = await source.measure(providerContext).catch((error: unknown) => {
    throw new Error(`${side}: ${messageOf(error)}`, { cause: error });
  });
  if (providerResult.type !== "inFlight" && providerResult.noData) return [];
  if (providerResult.type !== "reading" || !samplesSchema.validate(providerResult.result)) {
    throw new Error(`${side}: ${source.name} must give one list of numbers, as a range query does`);
  }
  const samples = samplesSchema.parse(providerResult.result);
  return samples.filter((sample): sample is number => sample !== null && !Number.isNaN(sample));
}

export interface Criteria {
  /** The change that is bad. */
  readonly direction: Direction;
  /** An amount in the metric's unit, or if `relative` a share of the baseline's. */
  readonly minEffect: { readonly amount: number; readonly relative: boolean };
  readonly minSamples: number;
  readonly significance: number;
}

/** A canary fails when it is worse than the baseline both beyond chance and by enough to matter. */
export function judgeSamples(
  canary: readonly number[],
  baseline: readonly number[],
  criteria: Criteria,
): ProviderVerdict {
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
  // With so few samples that even the worst canary could not fail, a pass would mean nothing.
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
