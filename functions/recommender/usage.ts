import type { RecordType } from "../../shared/engine/records.ts";
import type { PerResource } from "../../shared/scaling/amounts.ts";
import type { RecommenderSettings } from "../../shared/scaling/settings.ts";
import type { Instant } from "../../shared/units/time.ts";
import type { Workload } from "../../shared/workload/identity.ts";
import type { Bins } from "./histogram.ts";

/** One container's use in one stretch of time, in cores and bytes. */
export interface Period extends PerResource<Bins> {
  readonly until: Instant;
  readonly peakMemory?: number;
  /** The most memory that an OOM kill showed to be too little. */
  readonly killedAt?: number;
}

export interface ContainerUsage {
  readonly name: string;
  readonly requested: PerResource<number>;
  /** Oldest first. Use is kept in a few periods so that it can age out. */
  readonly periods: readonly Period[];
}

export interface Usage {
  readonly workload: Workload;
  /** No sample up to this time is taken again. It is written with the histograms, so each counts exactly once. */
  readonly coveredTo: Instant;
  readonly containers: readonly ContainerUsage[];
}

/** Grouped by cluster, and named by the workload's key. */
export const USAGE: RecordType<Usage> = { name: "usage" };

const PERIODS = 4;

/** The end of the period that a time falls in. */
export function periodOf(at: Instant, { history }: RecommenderSettings): Instant {
  const length = Math.ceil(history / PERIODS);
  return Math.ceil(at / length) * length;
}

/** Without the periods that are wholly older than the history, and the containers that this leaves with none. */
export function recent(containers: readonly ContainerUsage[], now: Instant, { history }: RecommenderSettings): ContainerUsage[] {
  return containers
    .map((container) => ({ ...container, periods: container.periods.filter(({ until }) => until > now - history) }))
    .filter(({ periods }) => periods.length > 0);
}
