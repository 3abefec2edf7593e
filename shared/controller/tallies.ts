// The figures behind `podless report`. Each run adds itself to its cluster's record of the day on which it ended, so a
// report reads one record for each day and no run, and the figures outlast the runs.

import { digest } from "../base/digest.ts";
import { Conflict, retryOnConflict } from "../base/retry.ts";
import { DAY, timestamp, type Instant } from "../base/time.ts";
import type { Records, RecordType } from "../engine/ports.ts";
import type { FaultName } from "../kinds/drill/status.ts";
import {
  REPORT_DAYS,
  type CaughtRelease,
  type DrillCounts,
  type RefusalCount,
  type ReleaseCounts,
} from "../kinds/report.ts";
import { keyOf, type Run } from "../kinds/run.ts";

/** A record's group is the cluster, and its name the date. */
export interface Tally<Figures> {
  /** Digests of the runs that are in it, so that none is counted twice. */
  readonly counted: readonly string[];
  readonly figures: Figures;
}

export interface GroupFigures extends Partial<DrillCounts> {
  readonly group: string;
  readonly fault?: FaultName;
  /** Of each drill that passed, oldest first. */
  readonly recoverySeconds: readonly number[];
}

export interface DrillFigures {
  readonly groups: readonly GroupFigures[];
  readonly refusals: readonly RefusalCount[];
}

export interface ReleaseFigures extends Partial<ReleaseCounts> {
  readonly latestCaught: readonly CaughtRelease[];
}

export interface WorkloadList {
  readonly listedAt?: string;
  readonly partial?: boolean;
  /** As `NAMESPACE/TYPE/NAME`. */
  readonly names: readonly string[];
  /** Digests of those that have lost a pod to a drill. They outlast a name that is missing from one listing. */
  readonly drilled: readonly string[];
}

export const DRILL_TALLIES: RecordType<Tally<DrillFigures>> = { name: "drill-tally" };
export const RELEASE_TALLIES: RecordType<Tally<ReleaseFigures>> = { name: "release-tally" };
/** One for each cluster, under `workloadListKey`. */
export const WORKLOAD_LISTS: RecordType<WorkloadList> = { name: "drill-workloads" };

/** A run is counted again only within moments of its end, so the oldest digests of a very busy day can be dropped. */
const MAX_COUNTED = 5000;

export function workloadListKey(cluster: string): { group: string; name: string } {
  return { group: cluster, name: "workloads" };
}

export function shortDigest(text: string): string {
  return digest([text], 12);
}

export function dateOf(at: Instant): string {
  return timestamp(at).slice(0, 10);
}

/** Adds a run that has ended to the figures of its day. It is safe to repeat. */
export async function tally<Figures>(
  records: Records,
  type: RecordType<Tally<Figures>>,
  { id, createdAt, endedAt }: Run,
  add: (figures: Figures | undefined) => Figures,
): Promise<void> {
  if (endedAt === undefined) return;
  const [key, mark] = [{ group: keyOf(id).cluster, name: dateOf(endedAt) }, shortDigest(`${id} ${createdAt}`)];
  await retryOnConflict(async () => {
    const stored = await records.get(type, key);
    const { counted = [], figures } = stored?.value ?? {};
    if (counted.includes(mark)) return undefined;
    const value = { counted: [...counted, mark].slice(-MAX_COUNTED), figures: add(figures) };
    const expireAt = endedAt + (REPORT_DAYS + 1) * DAY;
    if (await records.put(type, key, value, { expected: stored?.revision, expireAt })) return undefined;
    return new Conflict("other runs keep changing the day's figures");
  });
}
