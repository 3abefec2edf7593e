import { isClusterError } from "../../../shared/cluster/cluster.ts";
import { NODES } from "../../../shared/cluster/resources.ts";
import type { PoolRef, Refusal } from "../../../shared/kinds/drill.ts";
import { counted } from "../../../shared/text.ts";
import { machineFinder, type Machine, type PoolState } from "../pools/pool.ts";
import { poolOf } from "../pools/pools.ts";
import { faultOf, nodeOf, type Node } from "../rules/nodes.ts";
import { refusalsFor } from "../rules/wording.ts";
import type { ChaosCluster } from "../site.ts";

export interface Member {
  readonly node: Node;
  readonly machine?: Machine;
}

/** A group as its pool and its Nodes show it. `faults` is empty only if both say that it is whole. */
interface GroupState extends PoolState {
  readonly members: readonly Member[];
}

export async function fetchGroupState(ref: PoolRef, target: ChaosCluster, holder?: string): Promise<GroupState> {
  const pool = poolOf(ref, target);
  const state = await pool.inspect().catch((error: unknown): PoolState => {
    if (!isClusterError(error, "NotServed")) throw error;
    return { machines: [], faults: [error.message], freezes: [] };
  });
  if (state.size === undefined) return { ...state, members: [] };

  const machineOf = machineFinder(state.machines);
  const members: Member[] = [];
  for await (const object of target.cluster.list(NODES, { labelSelector: pool.nodeSelector })) {
    const node = nodeOf(object);
    const machine = machineOf(node);
    if (machine ?? pool.nodeSelector) members.push({ node, machine });
  }
  const faults = [
    ...state.faults,
    ...(members.length === state.size
      ? []
      : [`it has ${counted(members.length, "Node")} and should have ${state.size}`]),
    ...members.flatMap(({ node }) => faultOf(node, holder) ?? []),
  ];
  return { ...state, members, faults };
}

export function groupStateRefusals({ size, members, faults, freezes }: GroupState): Refusal[] {
  if (size === undefined) return refusalsFor("group", faults);
  const tooSmall = faults.length === 0 && members.length < 2;
  return [
    ...refusalsFor("freeze", freezes),
    ...refusalsFor("whole", faults, "the group is not whole: "),
    ...refusalsFor(
      "whole",
      tooSmall ? [`the group has ${counted(members.length, "node")}, and needs two to spare one`] : [],
    ),
  ];
}
