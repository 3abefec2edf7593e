import { amountOf, type Amount } from "../base/quantity.ts";
import { DAY, HOUR, millisecondsOf } from "../base/time.ts";
import type { PodScalerConfig } from "../config/pod-scaler.ts";
import type { ResourceName } from "./amounts.ts";
import type { IdentityRules } from "./workload.ts";

/** How the webhook treats a pod, with every default filled in. */
export interface Policy extends IdentityRules {
  readonly enforce: boolean;
  readonly caps: Readonly<Record<ResourceName, Amount>>;
  readonly mutateLimits: boolean;
  readonly priorityClass?: { readonly name: string; readonly fromCpu: Amount; readonly value: number };
}

/** How usage becomes a recommendation, with every default filled in. Times are in milliseconds. */
export interface RecommenderSettings {
  readonly cpuQuantile: number;
  readonly cpuMargin: number;
  /** Absent if memory is sized by its peak. */
  readonly memoryQuantile?: number;
  readonly memoryMargin: number;
  readonly history: number;
  readonly interval: number;
  readonly resolution: number;
  /** The time between the memory samples that are fetched, a multiple of `resolution`. */
  readonly memoryStep: number;
  readonly minSamples: number;
  readonly floors: Readonly<Record<ResourceName, Amount>>;
  /** A container that has been seen for less than this is not lowered. */
  readonly minimumHistory: number;
}

export function policyOf(config: PodScalerConfig): Policy {
  const ci = config.profile === "ci";
  const { name = "high-priority-nonpreempting", fromCpu = "8", value = 1_000_000 } = config.priorityClass ?? {};
  return {
    ci,
    identityLabels: config.identityLabels ?? [],
    enforce: config.mode === "enforce",
    caps: { cpu: amountOf(config.cpu?.cap ?? "10"), memory: amountOf(config.memory?.cap ?? "20Gi") },
    mutateLimits: config.mutateLimits ?? false,
    priorityClass: ci ? { name, fromCpu: amountOf(fromCpu), value } : undefined,
  };
}

export function recommenderSettings(config: PodScalerConfig): RecommenderSettings {
  const ci = config.profile === "ci";
  const memoryQuantile = config.memory?.quantile ?? (ci ? 0.8 : undefined);
  // CPU is averaged over three minutes, so this is the longest step that misses nothing.
  const resolution = millisecondsOf(config.resolution ?? (ci ? "1m" : "3m"));
  const cpuQuantile = config.cpu?.quantile ?? (ci ? 0.8 : undefined);
  // A CI job may run only now and then, and briefly.
  const history = millisecondsOf(config.history ?? (ci ? "28d" : "8d"));
  const { minimumHistory } = config.lowering ?? {};
  return {
    cpuQuantile: cpuQuantile ?? 0.95,
    cpuMargin: config.cpu?.margin ?? (cpuQuantile === undefined ? 0.05 : 0),
    memoryQuantile,
    memoryMargin: config.memory?.margin ?? (memoryQuantile === undefined ? 0.15 : 0),
    history,
    minSamples: Math.ceil(millisecondsOf(config.minimumData ?? (ci ? "10m" : "30m")) / resolution),
    interval: millisecondsOf(config.interval ?? "2h"),
    resolution,
    // A peak is the same however long its steps are, and fetching the points takes most of a run's time.
    memoryStep: memoryQuantile === undefined && config.resolution === undefined ? 5 * resolution : resolution,
    floors: { cpu: amountOf(config.cpu?.floor ?? "10m"), memory: amountOf(config.memory?.floor ?? "32Mi") },
    // A week has a weekend in it. Whoever asks for less history has chosen to do without, but not without a night.
    minimumHistory:
      minimumHistory === undefined
        ? Math.min(Math.max((7 / 8) * history, 21 * HOUR), 7 * DAY)
        : millisecondsOf(minimumHistory),
  };
}
