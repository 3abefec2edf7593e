import * as z from "zod";
import { messageOf, pathText } from "../../../../shared/errors.ts";
import { compareSchema, type CompareConfig } from "../../../../shared/kinds/analysis-run/providers-compare.ts";
import type { ProviderContext, Provider } from "../provider.ts";
import type { ConfiguredProvider } from "../providers.ts";
import { judgeSamples, type Criteria } from "./comparison.ts";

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

async function samplesOf(side: string, source: ConfiguredProvider, providerContext: ProviderContext): Promise<number[]> {
  const outcome = await source.measure(providerContext).catch((error: unknown) => {
    throw new Error(`${side}: ${messageOf(error)}`, { cause: error });
  });
  if (outcome.type !== "inFlight" && outcome.noData) return [];
  if (outcome.type !== "reading" || !samplesSchema.validate(outcome.result)) {
    throw new Error(`${side}: ${source.name} must give one list of numbers, as a range query does`);
  }
  const samples = samplesSchema.parse(outcome.result);
  return samples.filter((sample): sample is number => sample !== null && !Number.isNaN(sample));
}
