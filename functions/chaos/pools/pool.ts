import type { Victim } from "../../../shared/kinds/drill.ts";
import type { Node } from "../rules/nodes.ts";

/** Whatever keeps a group of nodes at its size, and can be told to get rid of one. */
export interface Pool {
  /** The label of its Nodes. Without one, they are those that its machines name. */
  readonly nodeSelector?: string;
  inspect(): Promise<PoolState>;
  /** Safe to repeat, and never lands on a namesake. `holder` is the drill. */
  remove(machine: Victim["machine"], holder: string): Promise<void>;
  /** Takes back whatever a `remove` that did not get through has left on the machine. */
  spare?(machine: Victim["machine"], holder: string): Promise<void>;
}

export interface PoolState {
  /** How many Nodes it should have. Absent if the pool itself does not exist. */
  readonly size?: number;
  /** Whether `size` only counts the Nodes that there are, although one that is lost should be replaced. */
  readonly sizeFollowsLoss?: boolean;
  readonly machines: readonly Machine[];
  /** Why it is not whole, by its own account. */
  readonly faults: readonly string[];
  /** Why it must be left alone although it may be whole. */
  readonly freezes: readonly string[];
}

export interface Machine {
  readonly name: string;
  readonly uid: string;
  /** What it knows of its Node. */
  readonly node: { readonly name?: string; readonly providerId?: string; readonly instanceId?: string };
  /** Its removal has begun. */
  readonly leaving: boolean;
  /** As in "is protected from scale-in". */
  readonly protection?: string;
}

/**
 * Finds a Node's machine. Another cluster's machine may name a namesake, so the provider's ids must agree too.
 * If two machines name one Node, it has none: either could be the wrong one to remove.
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
