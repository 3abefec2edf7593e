import { isClusterError } from "../../../shared/cluster/cluster.ts";
import { NODES } from "../../../shared/cluster/resources.ts";
import type { PoolRef, Refusal } from "../../../shared/kinds/drill.ts";
import { counted } from "../../../shared/text.ts";
import { machineFinder, type Machine, type PoolState } from "../pools/pool.ts";
import { poolOf } from "../pools/pools.ts";
import { faultOf, nodeOf, type Node } from "../rules/nodes.ts";
import { refusing } from "../rules/wording.ts";
import type { Site } from "../site.ts";

export interface Member {
  readonly node: Node;
  readonly machine?: Machine;
}

/** A group as its pool and its Nodes show it. `faults` is empty only if both say that it is whole. */
interface Survey extends PoolState {
  readonly members: readonly Member[];
}

export async function surveyOf(ref: PoolRef, site: Site, holder?: string): Promise<Survey> {
  const pool = poolOf(ref, site);
  const state = await pool.inspect().catch((error: unknown): PoolState => {
    if (!isClusterError(error, "NotServed")) throw error;
    return { machines: [], faults: [error.message], freezes: [] };
  });
  if (state.size === undefined) return { ...state, members: [] };

  const machineOf = machineFinder(state.machines);
  const members: Member[] = [];
  for await (const object of site.cluster.list(NODES, { labelSelector: pool.nodeSelector })) {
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

export function surveyRefusals({ size, members, faults, freezes }: Survey): Refusal[] {
  if (size === undefined) return refusing("group", faults);
  const tooSmall = faults.length === 0 && members.length < 2;
  return [
    ...refusing("freeze", freezes),
    ...refusing("whole", faults, "the group is not whole: "),
    ...refusing(
      "whole",
      tooSmall ? [`the group has ${counted(members.length, "node")}, and needs two to spare one`] : [],
    ),
  ];
}
