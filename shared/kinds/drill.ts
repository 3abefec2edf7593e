import * as z from "zod";
import { groupName, type GuardConfig, type PoolKind } from "../config/chaos.ts";
import { parse } from "../parse.ts";
import type { Kind } from "./kind.ts";
import type { RunId } from "./run-id.ts";
import type { Run, RunStatus, Verdict } from "./run.ts";

const specSchema = z.strictObject({
  group: groupName,
  // A request can make a drill harmless, but only the configuration can make one real.
  dryRun: z.literal(true, "can only be true: it takes the configuration to make a drill real").optional(),
});

export type DrillSpec = z.output<typeof specSchema>;
export type Drill = Run<DrillSpec, DrillStatus>;

/** Only a drill that removed a node and saw the cluster heal, with its guards passing, is Successful. */
export const drillKind: Kind<DrillSpec, DrillStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "Drill",
  capability: "chaos",
  scope: "cluster",
  pending: { phase: "Pending", timeline: [] },
  accept(value) {
    const spec = parse(specSchema, value, ["spec"]);
    return { spec, owner: { kind: "NodeGroup", name: spec.group } };
  },
};

/** Times are RFC 3339. */
export interface DrillStatus extends RunStatus {
  /** With the verdict: how it came about. */
  readonly outcome?: DrillOutcome;
  /** The checks that refused it. */
  readonly refusals?: readonly Refusal[];
  readonly victim?: Victim;
  /** Present while there is something to do, which can be so after the verdict. */
  readonly progress?: DrillProgress;
  readonly timeline: readonly TimelineEntry[];
  /** The pods that were evicted, or in a dry run would be. */
  readonly pods?: readonly MovedPod[];
  /** Those pods' controllers, each with the Ready pods that it must have again. */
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
  /** A Machine, a NodeClaim or an EC2 instance, whose id stands for both. */
  readonly machine: { readonly name: string; readonly uid: string };
  /** How many nodes its group had. */
  readonly groupSize: number;
}

export type DrillProgress = { readonly since: string; readonly deadline: string } & DrillStage;

export type DrillStage =
  /** Each is an intent: stored by one step, carried out by a later one, and void after its deadline. */
  | { readonly stage: "locking" | "guarding" | "cordoning" | "draining" | "drained" | "removing" | "confirming" }
  /** Called off while the removal may have been on its way. Only time will tell whether it was. */
  | { readonly stage: "settling"; readonly ending: DrillVerdict }
  /** An aborted drill is still watched, since only recovery frees the lock. */
  | { readonly stage: "recovering"; readonly ending?: DrillVerdict }
  | { readonly stage: "releasing"; readonly ending: DrillVerdict; readonly after: DrillStage["stage"] };

/** The verdict that the drill will have once it has cleaned up. */
export interface DrillVerdict {
  readonly phase: Verdict;
  readonly outcome: DrillOutcome;
  readonly message: string;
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
