import type { RecordType } from "../../shared/engine/ports.ts";
import type { PerResource, ResourceName } from "../../shared/right-sizing/amounts.ts";
import type { RecommenderSettings } from "../../shared/right-sizing/settings.ts";
import type { Instant } from "../../shared/base/time.ts";
import type { Workload } from "../../shared/right-sizing/workload.ts";
import type { Bins } from "./histogram.ts";

/** One container's usage in one period, in cores and bytes. */
export interface Period extends PerResource<Bins> {
  readonly until: Instant;
  /** The times of its first and last sample. They are absent from a period that 0.1.0 began. */
  readonly first?: Instant;
  readonly last?: Instant;
  readonly peakCpu?: number;
  readonly peakMemory?: number;
  readonly throttled?: true;
  /** The most memory that an OOM kill showed to be too little. */
  readonly killedAt?: number;
}

export interface ContainerUsage {
  readonly name: string;
  readonly requested: PerResource<number>;
  readonly limits?: PerResource<number>;
  /** Oldest first. Usage is kept in four periods, and the oldest is dropped when a new one starts. */
  readonly periods: readonly Period[];
}

export interface Usage {
  readonly workload: Workload;
  /** No sample up to this time is taken again. It is written with the histograms, so each counts exactly once. */
  readonly coveredTo: Instant;
  readonly containers: readonly ContainerUsage[];
  /** What an autoscaler scaled it on, in the last window that was read. */
  readonly autoscaled?: readonly ResourceName[];
}

/** Grouped by cluster, and named by the workload's key. */
export const USAGE: RecordType<Usage> = { name: "usage" };

const PERIODS = 4;

/** The end of the period that a time falls in. */
export function periodOf(at: Instant, { history }: RecommenderSettings): Instant {
  const length = Math.ceil(history / PERIODS);
  return Math.ceil(at / length) * length;
}

/** Drops the periods that are older than the history, and any container that is left with none. */
export function recent(
  containers: readonly ContainerUsage[],
  now: Instant,
  { history }: RecommenderSettings,
): ContainerUsage[] {
  return containers
    .map((container) => ({ ...container, periods: container.periods.filter(({ until }) => until > now - history) }))
    .filter(({ periods }) => periods.length > 0);
}
