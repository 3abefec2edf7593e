import type { Node } from "../rules/nodes.ts";
import type { DrainRule } from "../rules/pods.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import type { ChaosCluster } from "../context.ts";
import { autoScalingPool } from "./auto-scaling.ts";
import { clusterApiPool } from "./cluster-api.ts";
import { deckhousePool } from "./deckhouse.ts";
import { karpenterPool } from "./karpenter.ts";

/** Whatever keeps a group of nodes at its size. A pool only reads: `terminate.ts` removes its machines. */
export interface Pool {
  /** The label selector for its Nodes. Without one, its Nodes are those that its machines name. */
  readonly nodeSelector?: string;
  inspect(): Promise<PoolState>;
}

export interface PoolState {
  /** How many Nodes it should have. Absent if the pool itself does not exist. */
  readonly size?: number;
  /** True if `size` is only the current number of Nodes, and so drops when one is lost. */
  readonly sizeFollowsLoss?: boolean;
  readonly machines: readonly Machine[];
  /** The reasons why the pool reports itself as degraded. */
  readonly problems: readonly string[];
  /** The reasons why it must not be disrupted now, even if it is healthy, such as a pause or an upgrade. */
  readonly freezes: readonly string[];
  /** The reasons why it could not add a node now. They count only before a drill, whose replacement may use up the room. */
  readonly shortages?: readonly string[];
}

export interface Machine {
  readonly name: string;
  readonly uid: string;
  /** What it knows of its Node. */
  readonly node: { readonly name?: string; readonly providerId?: string; readonly instanceId?: string };
  /** Whether it is being deleted. */
  readonly leaving: boolean;
  /** As in "is protected from scale-in". */
  readonly protection?: string;
  readonly drainRules?: readonly DrainRule[];
}

/**
 * Returns a function that finds a Node's machine. A machine of another cluster may name a Node of the same name, so the
 * provider ids must agree too. A Node that two machines name gets none, since either could be the wrong one to remove.
 */
export function machineFinder(machines: readonly Machine[]): (node: Node) => Machine | undefined {
  const byName = new Map<string | undefined, Machine | undefined>();
  for (const machine of machines) byName.set(machine.node.name, byName.has(machine.node.name) ? undefined : machine);
  const byInstance = new Map(machines.map((machine) => [machine.node.instanceId, machine]));
  return ({ name, providerId }) => {
    const machine = byName.get(name) ?? byInstance.get(providerId?.split("/").at(-1) ?? "");
    const claimed = machine?.node.providerId;
    return claimed && providerId && claimed !== providerId ? undefined : machine;
  };
}

const POOLS: Readonly<Record<PoolKind, (ref: PoolRef, target: ChaosCluster) => Pool>> = {
  deckhouse: deckhousePool,
  eks: autoScalingPool,
  autoScalingGroup: autoScalingPool,
  karpenter: karpenterPool,
  clusterApi: clusterApiPool,
};

export function poolOf(ref: PoolRef, target: ChaosCluster): Pool {
  return POOLS[ref.kind](ref, target);
}
