import { perResource, type PerResource, type ResourceName } from "../../shared/right-sizing/amounts.ts";
import type { RecommenderSettings } from "../../shared/right-sizing/settings.ts";
import type { Instant } from "../../shared/base/time.ts";
import { binsOf, histogramOf, type Histogram } from "./histogram.ts";
import type { ContainerSamples } from "./prometheus/usage.ts";
import { periodOf, type ContainerUsage, type Period, type Usage } from "./records.ts";

/** Values are held inside these, which bounds the number of bins. */
const RANGE = { cpu: { least: 1e-4, most: 1e4 }, memory: { least: 2 ** 18, most: 2 ** 46 } } as const;
/** Keeps a record well inside DynamoDB's 400 KB: a container takes at most 40 KB, and usually 3. */
const MAX_RECORD_CHARS = 300_000;

interface OpenPeriod extends Record<ResourceName, Histogram> {
  peakMemory?: number;
  killedAt?: number;
}

interface OpenContainer {
  requested: PerResource<number>;
  /** Of the pod that `requested` is from. */
  lastSeen: Instant;
  readonly periods: Map<Instant, OpenPeriod>;
}

/** Adds the samples of a workload's pods to its stored usage. */
export class UsageAccumulator {
  samples = 0;
  readonly #containers = new Map<string, OpenContainer>();
  readonly #coveredTo: Instant;
  readonly #method: RecommenderSettings;

  constructor(stored: Usage | undefined, method: RecommenderSettings) {
    this.#coveredTo = stored?.coveredTo ?? 0;
    this.#method = method;
    for (const { name, requested, periods } of stored?.containers ?? []) {
      const open = periods.map(
        ({ until, cpu, memory, ...marks }) =>
          [until, { ...marks, cpu: histogramOf(cpu), memory: histogramOf(memory) }] as const,
      );
      this.#containers.set(name, { requested, lastSeen: 0, periods: new Map(open) });
    }
  }

  /** `at` is the end of the time that was observed. */
  add(observation: ContainerSamples, at: Instant): void {
    const { container: name, requests, killedWith } = observation;
    const container: OpenContainer = this.#containers.get(name) ?? { requested: {}, lastSeen: 0, periods: new Map() };
    this.#containers.set(name, container);
    let [lastSeen, peak] = [0, 0];
    for (const resource of ["cpu", "memory"] as const) {
      const { least, most } = RANGE[resource];
      for (const sample of observation[resource]) {
        if (sample.at <= this.#coveredTo || !Number.isFinite(sample.value)) continue;
        const value = Math.min(Math.max(sample.value, least), most);
        const period = this.#period(container, sample.at);
        period[resource].accept(value);
        if (resource === "memory") {
          period.peakMemory = Math.max(period.peakMemory ?? 0, value);
          peak = Math.max(peak, value);
        }
        lastSeen = Math.max(lastSeen, sample.at);
        this.samples++;
      }
    }
    if (lastSeen > container.lastSeen) Object.assign(container, { lastSeen, requested: requests });
    if (killedWith !== undefined) {
      // The spike that killed it is rarely sampled, so its limit says more than its peak.
      const period = this.#period(container, at);
      period.killedAt = Math.max(period.killedAt ?? 0, peak, killedWith);
    }
  }

  /** In order of name, as many as fit into a record. */
  containers(): ContainerUsage[] {
    let size = 0;
    return [...this.#containers]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { requested, periods }]) => ({
        name,
        requested,
        periods: [...periods].sort(([a], [b]) => a - b).map(([until, period]) => closed(until, period)),
      }))
      .filter((container) => (size += JSON.stringify(container).length) <= MAX_RECORD_CHARS);
  }

  #period({ periods }: OpenContainer, at: Instant): OpenPeriod {
    const until = periodOf(at, this.#method);
    let period = periods.get(until);
    if (!period) periods.set(until, (period = { cpu: histogramOf(), memory: histogramOf() }));
    return period;
  }
}

function closed(until: Instant, period: OpenPeriod): Period {
  const { peakMemory, killedAt } = period;
  return { until, peakMemory, killedAt, ...perResource((resource) => binsOf(period[resource])) };
}
