import { amountOf, type Amount } from "../base/quantity.ts";
import { millisecondsOf } from "../base/time.ts";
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
  /** Absent if memory is sized by its peak. */
  readonly memoryQuantile?: number;
  readonly memoryMargin: number;
  readonly history: number;
  readonly interval: number;
  readonly resolution: number;
  readonly minSamples: number;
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
  const resolution = millisecondsOf(config.resolution ?? "1m");
  return {
    cpuQuantile: config.cpu?.quantile ?? 0.8,
    memoryQuantile,
    memoryMargin: config.memory?.margin ?? (memoryQuantile === undefined ? 0.15 : 0),
    // A CI job may run only now and then, and briefly.
    history: millisecondsOf(config.history ?? (ci ? "28d" : "8d")),
    minSamples: Math.ceil(millisecondsOf(config.minimumData ?? (ci ? "10m" : "30m")) / resolution),
    interval: millisecondsOf(config.interval ?? "2h"),
    resolution,
  };
}
