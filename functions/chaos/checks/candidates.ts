import { POD_DISRUPTION_BUDGETS } from "../../../shared/cluster/resources.ts";
import { digest } from "../../../shared/digest.ts";
import type { Refusal } from "../../../shared/kinds/drill.ts";
import type { Machine } from "../pools/pool.ts";
import { budgetBlocker, budgetOf, type DisruptionBudget } from "../rules/budgets.ts";
import type { Node } from "../rules/nodes.ts";
import type { Pod } from "../rules/pods.ts";
import { refusalsFor } from "../rules/wording.ts";
import type { ChaosCluster } from "../site.ts";
import { localVolumes } from "./local-volumes.ts";
import { nodePodsReader } from "./node-pods.ts";
import type { Member } from "./survey.ts";

/** Each costs a list of pods. The next drill tries others. */
const MAX_NODES_EXAMINED = 25;

export interface VictimCandidate {
  readonly node: Node;
  readonly machine: Machine;
  readonly pods: readonly Pod[];
}

/** A node that can be taken, each of which is as likely as any other, or else why none can. */
export async function pickCandidate(
  members: readonly Member[],
  seed: string,
  target: ChaosCluster,
): Promise<VictimCandidate | Refusal[]> {
  const shuffled = members
    .map((member) => ({ member, rank: digest([seed, member.node.uid], 12) }))
    .sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const podsOn = nodePodsReader(target);
  const budgetsIn = budgetReader(target);
  const volumeOn = await localVolumes(target.cluster);
  const reasons = { protected: [] as string[], budget: [] as string[] };
  let examined = 0;

  for (const { member } of shuffled) {
    const { node, machine } = member;
    const protection = protectionOf(member) ?? volumeOn(node);
    if (!machine || protection) {
      reasons.protected.push(protection ?? `node ${node.name} has no machine to remove`);
      continue;
    }
    if (examined++ === MAX_NODES_EXAMINED) break;
    const { toEvict: pods, protections } = await podsOn(node.name);
    const objection = protections[0] ?? budgetBlocker(pods, await budgetsIn(pods));
    if (objection === undefined) return { node, machine, pods };
    reasons[protections.length > 0 ? "protected" : "budget"].push(`on ${node.name}, ${objection}`);
  }
  return [...refusalsFor("budget", reasons.budget), ...refusalsFor("protected", reasons.protected)];
}

export function protectionOf({ node, machine }: Member): string | undefined {
  if (node.protection) return `node ${node.name} ${node.protection}`;
  return machine?.protection && `the machine of node ${node.name} ${machine.protection}`;
}

function budgetReader({ cluster }: ChaosCluster): (pods: readonly Pod[]) => Promise<DisruptionBudget[]> {
  const known = new Map<string, DisruptionBudget[]>();
  return async (pods) => {
    const namespaces = [...new Set(pods.map(({ namespace }) => namespace))];
    for (const namespace of namespaces.filter((name) => !known.has(name))) {
      const budgets: DisruptionBudget[] = [];
      for await (const object of cluster.list(POD_DISRUPTION_BUDGETS, { namespace })) budgets.push(budgetOf(object));
      known.set(namespace, budgets);
    }
    return namespaces.flatMap((namespace) => known.get(namespace) ?? []);
  };
}
