import type { GuardConfig, PoolKind } from "../../config/chaos.ts";
import type { RunId, RunStatus, RunVerdict } from "../run.ts";

/** Times are RFC 3339. */
export interface DrillStatus extends RunStatus {
  /** How the drill ended. It is set together with the verdict. */
  readonly outcome?: DrillOutcome;
  /** The checks that refused it. */
  readonly refusals?: readonly Refusal[];
  readonly victim?: Victim;
  /** Present while the drill has work to do, which can be after its verdict. */
  readonly progress?: DrillProgress;
  readonly timeline: readonly TimelineEntry[];
  /** The pods that were evicted, or in a dry run would be. */
  readonly pods?: readonly MovedPod[];
  /** The controllers of those pods, each with the number of Ready pods that it must have again. */
  readonly workloads?: readonly EvictedWorkload[];
  readonly guard?: GuardStatus;
  /** From the cordon until the last pod had gone. */
  readonly drainSeconds?: number;
  /** From the machine's removal until the group was whole and the pods were Ready. */
  readonly recoverySeconds?: number;
}

export type DrillOutcome = "DryRun" | "Refused" | "Aborted" | "NotRecovered" | "Recovered";

export interface Refusal {
  readonly check:
    | "group"
    | "period"
    | "window"
    | "pause"
    | "lock"
    | "cool-down"
    | "fleet"
    | "analysis"
    | "guard"
    | "freeze"
    | "whole"
    | "victim"
    | "protected"
    | "budget";
  readonly message: string;
}

export interface PoolRef {
  readonly kind: PoolKind;
  /** As the configuration writes it. */
  readonly name: string;
  readonly managementCluster?: string;
}

export interface Victim {
  readonly pool: PoolRef;
  readonly node: { readonly name: string; readonly uid: string };
  /** A Machine or a NodeClaim. For an EC2 instance, both `name` and `uid` are the instance id. */
  readonly machine: { readonly name: string; readonly uid: string };
  /** How many nodes its group had. */
  readonly groupSize: number;
}

export type DrillProgress = { readonly since: string; readonly deadline: string } & DrillStage;

/** `functions/chaos/step.ts` has the table of transitions. */
export type DrillStage =
  | { readonly stage: "locking" | "guarding" | "cordoning" | "draining" | "drained" | "removing" | "confirming" }
  /** The drill was aborted while a removal may have been in flight, and waits to learn whether one was. */
  | { readonly stage: "settling"; readonly ending: DrillVerdict }
  /** `ending` is set if the drill was aborted. It keeps watching, because only a recovery releases the lock. */
  | { readonly stage: "recovering"; readonly ending?: DrillVerdict }
  | { readonly stage: "releasing"; readonly ending: DrillVerdict; readonly after: DrillStage["stage"] };

/** The verdict that the drill will have once it has cleaned up. */
export interface DrillVerdict extends RunVerdict {
  readonly outcome: DrillOutcome;
  /** Whether it pauses chaos in the cluster. */
  readonly pauses?: boolean;
}

export interface TimelineEntry {
  readonly at: string;
  readonly event:
    | "Chosen"
    | "Locked"
    | "GuardPassed"
    | "Cordoned"
    | "Drained"
    | "Removed"
    | "Recovered"
    | "Aborted"
    | "Uncordoned"
    | "Paused"
    | "Unlocked";
  readonly message: string;
}

export interface MovedPod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  /** Whether it has left the node. */
  readonly moved?: boolean;
}

export interface EvictedWorkload {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly ready: number;
}

export interface GuardStatus {
  readonly templates: readonly GuardConfig[];
  /** How many times they have been started. */
  readonly rounds: number;
  /** The latest round's AnalysisRuns. */
  readonly runs: readonly RunId[];
  readonly startedAt?: string;
  /** When the latest round that passed was started. */
  readonly passedSince?: string;
}
