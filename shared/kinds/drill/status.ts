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
  /** When it began to take pods away. From then on it owes a judgement of their recovery. */
  readonly disruptedAt?: string;
  /** From the cordon until the last pod had gone. */
  readonly drainSeconds?: number;
  /** From `disruptedAt` until the group was whole and the pods were Ready. */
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
    | "budget"
    | "select"
    | "empty"
    | "replicas"
    | "capacity"
    | "volume";
  readonly message: string;
}

export interface PoolRef {
  readonly kind: PoolKind;
  /** As the configuration writes it. */
  readonly name: string;
  readonly managementCluster?: string;
}

export type FaultName = "drain" | "terminate" | "pods" | "zone";

/** What a drill takes away. It is stored before anything is touched, and the drill takes no more than this. */
export type Victim = NodeVictim | PodsVictim | ZoneVictim;

export interface NodeRef {
  readonly name: string;
  readonly uid: string;
}

export interface NodeVictim {
  /** A drill that was stored without it is a drain. */
  readonly fault?: "drain" | "terminate";
  /** For `terminate`, how long the node is drained before its machine is removed. */
  readonly notice?: string;
  readonly pool: PoolRef;
  readonly node: NodeRef;
  /** A Machine or a NodeClaim. For an EC2 instance, both `name` and `uid` are the instance id. */
  readonly machine: { readonly name: string; readonly uid: string };
  /** How many nodes its group had. */
  readonly groupSize: number;
}

/** The pods themselves are the status's `pods`. */
export interface PodsVictim {
  readonly fault: "pods";
  /** As `NAMESPACE/TYPE/NAME`. */
  readonly workload: string;
  readonly graceful: boolean;
}

export interface ZoneVictim {
  readonly fault: "zone";
  readonly zone: string;
  readonly nodes: readonly NodeRef[];
  readonly hold: string;
}

export function isNodeVictim(victim: Victim): victim is NodeVictim {
  return victim.fault !== "pods" && victim.fault !== "zone";
}

/** The nodes that the drill cordons. */
export function nodesOf(victim: Victim): readonly NodeRef[] {
  return isNodeVictim(victim) ? [victim.node] : victim.fault === "zone" ? victim.nodes : [];
}

/** As in "node worker-1", "zone eu-west-1a" or "pods of shop/deployment/checkout". */
export function victimTitle(victim: Victim): string {
  if (isNodeVictim(victim)) return `node ${victim.node.name}`;
  return victim.fault === "zone" ? `zone ${victim.zone}` : `pods of ${victim.workload}`;
}

export type DrillProgress = {
  readonly since: string;
  readonly deadline: string;
  /** When a step of this stage last met an error. */
  readonly erredAt?: string;
} & DrillStage;

/** `functions/chaos/faults/fault.ts` has the order in which each fault takes them. */
export type DrillStage =
  | { readonly stage: CourseStage }
  /** The drill was aborted while a removal may have been in flight, and waits to learn whether one was. */
  | { readonly stage: "settling"; readonly ending: DrillVerdict }
  /** The drill has given up after evicting pods. It has lifted its cordons, and waits for those pods' replacements. */
  | { readonly stage: "restoring"; readonly ending: DrillVerdict }
  /** `ending` is set if the drill was aborted. It keeps watching, because only a recovery releases the lock. */
  | { readonly stage: "recovering"; readonly ending?: DrillVerdict }
  | { readonly stage: "releasing"; readonly ending: DrillVerdict; readonly after: DrillStage["stage"] };

/** The stages that carry no verdict. */
export type CourseStage =
  | "locking"
  | "guarding"
  | "checking"
  | "killing"
  | "cordoning"
  | "draining"
  | "drained"
  | "reclaiming"
  | "removing"
  | "rescheduling"
  | "holding"
  | "confirming";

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
    | "Killed"
    | "Drained"
    | "Held"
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
  /** What it belongs to, as `NAMESPACE/TYPE/NAME`, if that is a Deployment, a StatefulSet or a Rollout. */
  readonly workload?: string;
  /** Whether it has left the node. */
  readonly moved?: boolean;
  /** It has been told to go, and was last seen Terminating. */
  readonly terminating?: true;
}

/** What has become of a pod, in a word or a few. */
export function podState({ victim, outcome }: DrillStatus, { moved, terminating }: MovedPod): string {
  const [done, verb] = victim?.fault === "pods" ? ["killed", "go"] : ["moved", "move"];
  if (moved) return done;
  if (terminating) return `${victim?.fault === "pods" ? "deleted" : "evicted"}, but still Terminating`;
  return outcome === "DryRun" ? `would ${verb}` : outcome ? `not seen to ${verb}` : `to ${verb}`;
}

export interface EvictedWorkload {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly ready: number;
  /** Whether all of those Ready pods are among the ones that the drill takes. */
  readonly losesAll?: boolean;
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
