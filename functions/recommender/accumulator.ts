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

type Marks = Omit<Period, ResourceName | "until">;
type OpenPeriod = { -readonly [Name in keyof Marks]: Marks[Name] } & Record<ResourceName, Histogram>;

interface OpenContainer {
  requested: PerResource<number>;
  limits?: PerResource<number>;
  /** Of the pod that `requested` and `limits` are from. */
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
    for (const { name, requested, limits, periods } of stored?.containers ?? []) {
      const open = periods.map(
        ({ until, cpu, memory, ...marks }) =>
          [until, { ...marks, cpu: histogramOf(cpu), memory: histogramOf(memory) }] as const,
      );
      this.#containers.set(name, { requested, limits, lastSeen: 0, periods: new Map(open) });
    }
  }

  /** `at` is the end of the time that was observed. */
  add(observation: ContainerSamples, at: Instant): void {
    const { container: name, requests, limits, killedWith, throttled } = observation;
    const container: OpenContainer = this.#containers.get(name) ?? { requested: {}, lastSeen: 0, periods: new Map() };
    this.#containers.set(name, container);
    const cpu = this.#addSamples(container, "cpu", observation.cpu);
    const memory = this.#addSamples(container, "memory", observation.memory);
    const lastSeen = Math.max(cpu.lastSeen, memory.lastSeen);
    if (lastSeen > container.lastSeen) Object.assign(container, { lastSeen, requested: requests, limits });
    if (throttled) this.#period(container, at).throttled = true;
    if (killedWith !== undefined) {
      // The spike that killed it is rarely sampled, so its limit says more than its peak.
      const period = this.#period(container, at);
      period.killedAt = Math.max(period.killedAt ?? 0, memory.peak, killedWith);
    }
  }

  /** In order of name, as many as fit into a record. */
  containers(): ContainerUsage[] {
    let size = 0;
    return [...this.#containers]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { requested, limits, periods }]) => ({
        name,
        requested,
        limits,
        periods: [...periods].sort(([a], [b]) => a - b).map(([until, period]) => closed(until, period)),
      }))
      .filter((container) => (size += JSON.stringify(container).length) <= MAX_RECORD_CHARS);
  }

  /** The samples are in order of time. This loop runs millions of times, so it looks a period up only at its start. */
  #addSamples(
    container: OpenContainer,
    resource: ResourceName,
    samples: ContainerSamples[ResourceName],
  ): { lastSeen: Instant; peak: number } {
    const { least, most } = RANGE[resource];
    const mark = resource === "cpu" ? "peakCpu" : "peakMemory";
    let [lastSeen, peak, until] = [0, 0, 0];
    let period: OpenPeriod | undefined;
    let isDated = true;
    for (const { at, value: measured } of samples) {
      if (at <= this.#coveredTo || !Number.isFinite(measured)) continue;
      if (!period || at > until) {
        [period, until] = [this.#period(container, at), periodOf(at, this.#method)];
        // A period that 0.1.0 began has samples of unknown times, and of an unknown peak of CPU.
        isDated = period.last !== undefined || period.cpu.count + period.memory.count === 0;
        if (isDated) period.first = Math.min(period.first ?? at, at);
        else if (period.cpu.count > 0) period.peakCpu ??= period.cpu.getValueAtQuantile(1);
      }
      const value = Math.min(Math.max(measured, least), most);
      period[resource].accept(value);
      if (value > (period[mark] ?? 0)) period[mark] = value;
      if (isDated && at > (period.last ?? 0)) period.last = at;
      peak = Math.max(peak, value);
      lastSeen = at;
      this.samples++;
    }
    return { lastSeen, peak };
  }

  #period({ periods }: OpenContainer, at: Instant): OpenPeriod {
    const until = periodOf(at, this.#method);
    let period = periods.get(until);
    if (!period) periods.set(until, (period = { cpu: histogramOf(), memory: histogramOf() }));
    return period;
  }
}

function closed(until: Instant, period: OpenPeriod): Period {
  const { cpu: _cpu, memory: _memory, ...marks } = period;
  return { until, ...marks, ...perResource((resource) => binsOf(period[resource])) };
}
