// What `podless report` and the dashboard's page are given. Dates are UTC, and times are RFC 3339.

import type { FaultName, Refusal } from "./drill/status.ts";
import type { RunId } from "./run.ts";

/** A year and a quarter, whatever `retentionDays` is. */
export const REPORT_DAYS = 460;

/** How many of the releases that were caught are listed. */
export const MAX_CAUGHT = 20;

export const DRILL_RESULTS = ["passed", "failed", "inconclusive", "error", "refused", "dryRun"] as const;
export type DrillCounts = Readonly<Record<(typeof DRILL_RESULTS)[number], number>>;

/** `caught` are the Verifications that failed. `rolledBack` are those of them whose release was undone. */
export const RELEASE_RESULTS = ["verified", "passed", "caught", "rolledBack", "inconclusive", "error"] as const;
export type ReleaseCounts = Readonly<Record<(typeof RELEASE_RESULTS)[number], number>>;

export interface Report {
  readonly cluster: string;
  /** The first and the last date that it covers. */
  readonly from: string;
  readonly to: string;
  readonly drills: DrillCounts & {
    readonly groups: readonly GroupReport[];
    /** The most frequent first. A drill may be refused by several checks. */
    readonly refusals: readonly RefusalCount[];
  };
  /** Absent until the cluster's workloads have been listed. */
  readonly workloads?: {
    readonly listedAt: string;
    readonly total: number;
    /** Whether the cluster has more than were listed. */
    readonly partial?: boolean;
    /** As `NAMESPACE/TYPE/NAME`. */
    readonly neverDrilled: readonly string[];
  };
  /** `latestCaught` is newest first. */
  readonly releases: ReleaseCounts & { readonly latestCaught: readonly CaughtRelease[] };
}

export interface GroupReport extends DrillCounts {
  readonly group: string;
  /** Unknown for a group whose every drill was refused. */
  readonly fault?: FaultName;
  /** Of the drills that passed. */
  readonly recovery?: {
    readonly medianSeconds: number;
    readonly worstSeconds: number;
    /** How much longer the median of the later half of them is than that of the earlier half. It takes four drills. */
    readonly trendPercent?: number;
    /** By the date of each week's Monday, oldest first. */
    readonly weeks: readonly { readonly week: string; readonly drills: number; readonly medianSeconds: number }[];
  };
}

export interface RefusalCount {
  readonly check: Refusal["check"];
  readonly count: number;
  /** The message of the latest. */
  readonly latest: string;
}

export interface CaughtRelease {
  readonly id: RunId;
  readonly at: string;
  readonly name: string;
  readonly revision?: string;
  readonly reason: string;
  /** The outcome of its rollback, if it asked for one. */
  readonly rollback?: string;
}

/** As in "12% slower". */
export function trendInWords(percent: number | undefined): string {
  if (percent === undefined) return "-";
  return percent === 0 ? "steady" : `${Math.abs(percent)}% ${percent > 0 ? "slower" : "faster"}`;
}
