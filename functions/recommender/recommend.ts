import { amountText, perResource, type ResourceName } from "../../shared/right-sizing/amounts.ts";
import type { ContainerSizing, Sizing } from "../../shared/right-sizing/records.ts";
import type { RecommenderSettings } from "../../shared/right-sizing/settings.ts";
import { MEBI, MILLI } from "../../shared/base/quantity.ts";
import { histogramOf } from "./histogram.ts";
import type { ContainerUsage, Period } from "./records.ts";

const MI = 2 ** 20;
/** After an OOM kill, the larger of these is added to what proved too little. */
const OOM_GROWTH = 0.2;
const OOM_MIN_GROWTH = 100 * MI;

/** Works out what a container should request, given its usage. */
export function recommend({ name, requested, periods }: ContainerUsage, method: RecommenderSettings): ContainerSizing {
  return {
    name,
    ...perResource((resource): Sizing => {
      const stated = requested[resource];
      return {
        ...(stated !== undefined && { requested: exactly(resource, stated) }),
        ...(resource === "cpu" ? cpuSizing(periods, method) : memorySizing(periods, method)),
      };
    }),
  };
}

function cpuSizing(periods: readonly Period[], { cpuQuantile, minSamples }: RecommenderSettings): Sizing {
  const histogram = histogramOf(...periods.map(({ cpu }) => cpu));
  if (histogram.count < minSamples) return {};
  const used = exactly("cpu", Math.max(histogram.getValueAtQuantile(cpuQuantile), 0.001));
  return { used, recommended: used };
}

function memorySizing(
  periods: readonly Period[],
  { memoryQuantile, memoryMargin, minSamples }: RecommenderSettings,
): Sizing {
  const histogram = histogramOf(...periods.map(({ memory }) => memory));
  const killedAt = Math.max(0, ...periods.map((period) => period.killedAt ?? 0));
  const killed = killedAt > 0 ? ({ oomKilled: true } as const) : {};
  if (histogram.count < minSamples) return killed;

  const peak = Math.max(...periods.map(({ peakMemory = 0 }) => peakMemory));
  // A bin's middle can lie above all that is in it.
  const used = memoryQuantile === undefined ? peak : Math.min(histogram.getValueAtQuantile(memoryQuantile), peak);
  const afterKill = killedAt > 0 ? killedAt + Math.max(killedAt * OOM_GROWTH, OOM_MIN_GROWTH) : 0;
  return { used: mebibytes(used), recommended: mebibytes(Math.max(used * (1 + memoryMargin), afterKill)), ...killed };
}

/** To the nearest `1m`. */
function exactly(resource: ResourceName, value: number): string {
  return amountText(resource, BigInt(Math.round(value * 1000)) * MILLI);
}

function mebibytes(bytes: number): string {
  // Rounding to bytes first, or an error in the last digit of a product would cost a whole Mi.
  return amountText("memory", BigInt(Math.ceil(Math.round(bytes) / MI)) * MEBI);
}
