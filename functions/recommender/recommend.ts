import { MILLI, roundUp, type Amount } from "../../shared/base/quantity.ts";
import { DAY, type Instant } from "../../shared/base/time.ts";
import {
  amountText,
  larger,
  numberOf,
  perResource,
  UNIT,
  type ResourceName,
} from "../../shared/right-sizing/amounts.ts";
import { PERCENTILES, type ContainerSizing, type Sizing } from "../../shared/right-sizing/records.ts";
import type { RecommenderSettings } from "../../shared/right-sizing/settings.ts";
import { histogramOf, shareAbove, type Histogram } from "./histogram.ts";
import { recent, type Period, type Usage } from "./records.ts";

/** After an OOM kill, the larger of these is added to what proved too little. */
const OOM_GROWTH = 0.2;
const OOM_MIN_GROWTH = 100 * 2 ** 20;
/** The backtest keeps back the newest periods, until they hold this share of the samples. */
const BACKTEST_SHARE = 0.2;
/** Any other kind of workload is expected to run all the time. */
const LONG_RUNNING = ["Deployment", "Rollout", "ReplicaSet", "StatefulSet", "DaemonSet", "Labels"];

/** Works out what a workload's containers should request. One with no usage left in the history is left out. */
export function recommend(usage: Usage, now: Instant, method: RecommenderSettings): ContainerSizing[] {
  const containers = recent(usage.containers, now, method);
  const replicasOf = replicaCounter(
    usage,
    containers.flatMap(({ periods }) => periods),
    now,
    method,
  );
  return containers.map(({ name, requested, limits, periods }) => {
    const { first, last } = spanOf(periods);
    const sizings = perResource((resource): Sizing => {
      const [request, limit] = [requested[resource], limits?.[resource]];
      const measured = sizingOf(resource, periods, method);
      return {
        ...(request !== undefined && { requested: amountText(resource, nearest(request)) }),
        ...(limit !== undefined && { limit: amountText(resource, nearest(limit)) }),
        ...measured,
        ...troubleOf(resource, periods),
        ...(usage.autoscaled?.includes(resource) && { autoscaled: true }),
        ...(measured.recommended !== undefined && last - first < method.minimumHistory && { shortHistory: true }),
      };
    });
    return { name, replicas: replicasOf(periods), ...sizings };
  });
}

function sizingOf(resource: ResourceName, periods: readonly Period[], method: RecommenderSettings): Sizing {
  const whole = estimate(resource, periods, method);
  if (!whole) return {};
  const { histogram, used, peak, recommended } = whole;
  const overrun = backtest(resource, periods, histogram.count, method);
  return {
    used: amountText(resource, shown(resource, used)),
    peak: amountText(resource, shown(resource, peak)),
    recommended: amountText(resource, recommended),
    percentiles: PERCENTILES.map((percent) =>
      Number((percent === 100 ? peak : Math.min(histogram.getValueAtQuantile(percent / 100), peak)).toPrecision(3)),
    ),
    ...(overrun !== undefined && { overrun }),
  };
}

interface Estimate {
  readonly histogram: Histogram;
  readonly used: number;
  readonly peak: number;
  readonly recommended: Amount;
}

/** `undefined` if there is too little data. */
function estimate(
  resource: ResourceName,
  periods: readonly Period[],
  method: RecommenderSettings,
): Estimate | undefined {
  const histogram = histogramOf(...periods.map((period) => period[resource]));
  if (histogram.count === 0 || histogram.count < method.minSamples) return undefined;
  const [quantile, margin] =
    resource === "cpu" ? [method.cpuQuantile, method.cpuMargin] : [method.memoryQuantile, method.memoryMargin];
  const peak = Math.max(...periods.map((period) => peakOf(resource, period)));
  // A bin's middle can lie above all that is in it.
  const used = quantile === undefined ? peak : Math.min(histogram.getValueAtQuantile(quantile), peak);
  const killedAt = resource === "memory" ? killedAtOf(periods) : 0;
  const afterKill = killedAt > 0 ? killedAt + Math.max(killedAt * OOM_GROWTH, OOM_MIN_GROWTH) : 0;
  const needed = shown(resource, Math.max(used * (1 + margin), afterKill));
  return { histogram, used, peak, recommended: larger(needed, method.floors[resource]) };
}

function peakOf(resource: ResourceName, { cpu, peakCpu, peakMemory = 0 }: Period): number {
  return resource === "memory" ? peakMemory : (peakCpu ?? (cpu ? histogramOf(cpu).getValueAtQuantile(1) : 0));
}

/** Recommends from the older periods alone, and gives the share of the newer ones' samples that are above that. */
function backtest(
  resource: ResourceName,
  periods: readonly Period[],
  samples: number,
  method: RecommenderSettings,
): number | undefined {
  for (let split = periods.length - 1; split > 0; split--) {
    const unseen = histogramOf(...periods.slice(split).map((period) => period[resource]));
    if (unseen.count < BACKTEST_SHARE * samples) continue;
    const earlier = estimate(resource, periods.slice(0, split), method);
    return earlier && Number(shareAbove(unseen, numberOf(earlier.recommended)).toFixed(3));
  }
  return undefined;
}

function troubleOf(resource: ResourceName, periods: readonly Period[]): Sizing {
  if (resource === "cpu") return periods.some(({ throttled }) => throttled) ? { throttled: true } : {};
  const killedAt = killedAtOf(periods);
  return killedAt > 0 ? { oomKilled: true, killedAt: amountText(resource, shown(resource, killedAt)) } : {};
}

function killedAtOf(periods: readonly Period[]): number {
  return Math.max(0, ...periods.map(({ killedAt = 0 }) => killedAt));
}

function spanOf(periods: readonly Period[]): { first: Instant; last: Instant } {
  return {
    first: Math.min(...periods.map(({ first, until }) => first ?? until)),
    last: Math.max(...periods.map(({ last = 0 }) => last)),
  };
}

/**
 * How many of a container run at a time. A service's are averaged over its last two periods, and it has none once it
 * has been gone for a day. A job's are averaged over the whole history, since it costs nothing between its runs.
 */
function replicaCounter(
  { workload }: Usage,
  ofAllContainers: readonly Period[],
  now: Instant,
  { resolution, history }: RecommenderSettings,
): (periods: readonly Period[]) => number | undefined {
  const isService = LONG_RUNNING.includes(workload.kind);
  const dated = ofAllContainers.filter(({ last }) => last !== undefined);
  if (dated.length === 0) return () => undefined;
  const ends = [...new Set(dated.map(({ until }) => until))].sort((a, b) => a - b).slice(isService ? -2 : 0);
  const counts = ({ until }: Period): boolean => ends.includes(until);
  const { first, last } = spanOf(dated.filter(counts));
  if (isService && now - last > DAY) return () => 0;
  return (periods) => {
    const { count } = histogramOf(...periods.filter(counts).map(({ memory }) => memory));
    const mean = (count * resolution) / (isService ? last - first + resolution : history);
    return mean < 0.5 ? Number(mean.toPrecision(1)) : Math.round(mean);
  };
}

/** To the nearest `1m`. */
function nearest(value: number): Amount {
  return BigInt(Math.round(value * 1000)) * MILLI;
}

/** CPU to the nearest `1m`, and memory up to a whole `Mi`. */
function shown(resource: ResourceName, value: number): Amount {
  // Rounding to bytes first, or an error in the last digit of a product would cost a whole Mi.
  return resource === "cpu" ? larger(nearest(value), MILLI) : roundUp(nearest(Math.round(value)), UNIT.memory);
}
