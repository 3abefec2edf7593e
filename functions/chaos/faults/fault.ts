// The table of faults. A fault only reads: it chooses a victim and says how things stand. `step.ts` acts on that.

import type { NodeSelect } from "../../../shared/config/chaos.ts";
import type { DrillStage, FaultName, Refusal, Victim } from "../../../shared/kinds/drill/status.ts";
import { guardRefusals } from "../checks.ts";
import type { ChaosCluster, DrillContext } from "../context.ts";
import type { Group, GroupTarget } from "../groups.ts";
import type { SortedPods } from "../readers.ts";
import type { Pod } from "../rules/pods.ts";
import { drainFault, terminateFault } from "./node.ts";
import { podsFault } from "./pods.ts";
import { zoneFault } from "./zone.ts";

export interface Fault<Target extends GroupTarget = GroupTarget, Taken extends Victim = Victim> {
  /** Its own stages, in order. The lock and the guards come before them, and `confirming` and `releasing` after. */
  readonly course: readonly DrillStage["stage"][];
  /** The most pods that it may take. Each is recorded in the run, which must stay within the store's size limit. */
  readonly maxPods: number;
  /** Makes the fault's own checks. Returns what it would take, or the reasons why it may take nothing. */
  choose(group: Target, target: ChaosCluster, choice: Choice<Taken>): Promise<Plan<Taken> | Refusal[]>;
  /** The victim's pods that are still there, or why the drill may not go on taking them. */
  fetchPods(drill: FaultContext<Taken>): Promise<VictimPods | Interruption>;
  /** What has not recovered yet. The list is empty once the cluster has healed. */
  fetchUnrecovered(drill: FaultContext<Taken>): Promise<string[]>;
  /** What a drill that passed has shown, as a sentence. */
  describePass(drill: FaultContext<Taken>): string;
}

export type FaultContext<Taken extends Victim> = DrillContext & { readonly victim: Taken };

export interface Choice<Taken extends Victim = Victim> {
  /** Seeds the random choice. */
  readonly seed: string;
  /** What the request asks for, beside the group's own `select`. */
  readonly select?: NodeSelect;
  /** When the checks are repeated, only this is considered. */
  readonly chosen?: { readonly victim: Taken; readonly pods: readonly string[] };
}

export interface Plan<Taken extends Victim = Victim> {
  readonly victim: Taken;
  readonly pods: readonly Pod[];
  /** For the timeline, as in "node a-1, one of 3, with 2 pods to move". */
  readonly summary: string;
  /** What a dry run leaves undone, as in "node a-1 would have been drained and removed". */
  readonly effect: string;
}

export type VictimPods = Omit<SortedPods, "protections">;

export interface Interruption {
  readonly reason: string;
  /** Whether the reason is that something else has removed the victim's node, or is removing it. */
  readonly isNodeLeaving?: boolean;
}

const FAULTS: Readonly<Record<FaultName, Fault>> = {
  drain: drainFault,
  terminate: terminateFault,
  pods: podsFault,
  zone: zoneFault,
};

export function faultOf({ fault = "drain" }: { readonly fault?: FaultName }): Fault {
  return FAULTS[fault];
}

/** Makes the checks for one group. Returns what a drill may take, or the refusals. */
export async function checkGroup(group: Group, target: ChaosCluster, choice: Choice): Promise<Plan | Refusal[]> {
  const { fault } = group.target;
  if (choice.chosen && (choice.chosen.victim.fault ?? "drain") !== fault)
    return [{ check: "group", message: `the group's fault has been changed to ${fault}` }];
  if (choice.select && !("pool" in group.target))
    return [{ check: "select", message: `a node can be selected only in a pool, and this is a ${fault} group` }];
  const found = await FAULTS[fault].choose(group.target, target, choice);
  const refusals = [...(Array.isArray(found) ? found : []), ...(await guardRefusals(group, target))];
  return refusals.length > 0 ? refusals : found;
}
