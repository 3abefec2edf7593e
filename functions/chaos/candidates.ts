import * as z from "zod";
import { digest } from "../../shared/base/digest.ts";
import type { Refusal } from "../../shared/kinds/drill/status.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { POD_DISRUPTION_BUDGETS, PODS } from "../../shared/kubernetes/resources.ts";
import type { Member } from "./checks.ts";
import type { ChaosCluster } from "./context.ts";
import type { Machine } from "./pools/pool.ts";
import { DAEMON_SETS, PERSISTENT_VOLUMES } from "./resources.ts";
import { budgetBlocker, budgetOf, type DisruptionBudget } from "./rules/budgets.ts";
import type { Node } from "./rules/nodes.ts";
import { drainActionFor, isDaemon, podOf, type Pod } from "./rules/pods.ts";
import { refusalsFor } from "./rules/refusals.ts";

/** Each node that is examined costs a list of its pods. The next drill examines others. */
const MAX_NODES_EXAMINED = 25;
/** Each evicted pod is recorded in the run, which must stay within the store's size limit. */
export const MAX_PODS = 300;

export interface VictimCandidate {
  readonly node: Node;
  readonly machine: Machine;
  readonly pods: readonly Pod[];
}

/** Picks at random a node that may be drained, or returns the reasons why none may. */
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

/** A node's pods as a drain sees them. Those that go with the node, such as a DaemonSet's, are left out. */
export interface NodePods {
  readonly toEvict: readonly Pod[];
  readonly terminating: readonly Pod[];
  /** Why the node cannot be drained. */
  readonly protections: readonly string[];
}

/** Returns a function that lists a node's pods. It reads each DaemonSet only once. */
export function nodePodsReader({ cluster, chaos, context }: ChaosCluster): (node: string) => Promise<NodePods> {
  const asked = new Set<string>();
  const daemonSets = new Set<string>();
  return async (node) => {
    const found = { toEvict: [] as Pod[], terminating: [] as Pod[], protections: [] as string[] };
    for await (const object of cluster.list(PODS, { fieldSelector: `spec.nodeName=${node}` })) {
      const pod = podOf(object);
      if (pod.controller && isDaemon(pod) && !asked.has(pod.controller.uid)) {
        asked.add(pod.controller.uid);
        const daemonSet = await cluster.get(DAEMON_SETS, { namespace: pod.namespace, name: pod.controller.name });
        if (daemonSet) daemonSets.add(daemonSet.metadata.uid);
      }
      const treatment = drainActionFor(pod, { now: context.now(), evictEmptyDir: chaos.evictEmptyDir, daemonSets });
      if (treatment === "evict") found.toEvict.push(pod);
      else if (treatment === "await") found.terminating.push(pod);
      else if (treatment !== "leave")
        found.protections.push(`pod ${pod.namespace}/${pod.name} ${treatment.protection}`);
    }
    if (found.toEvict.length > MAX_PODS) found.protections.push(`it has more than ${MAX_PODS} pods to move`);
    return found;
  };
}

const requirements = z.array(z.object({ operator: z.string(), values: z.array(z.string()).default([]) })).default([]);
const termSchema = z.object({ matchExpressions: requirements, matchFields: requirements });
const volumeSchema = z.object({
  spec: z.object({
    claimRef: z.object({ namespace: z.string().default(""), name: z.string().default("") }).optional(),
    nodeAffinity: z
      .object({ required: z.object({ nodeSelectorTerms: z.array(termSchema).default([]) }).prefault({}) })
      .prefault({}),
  }),
});

/** Returns a function that names any claimed local volume on a node. Removing the machine would lose its data. */
async function localVolumes(cluster: Cluster): Promise<(node: Node) => string | undefined> {
  const byHome = new Map<string | undefined, string>();
  for await (const object of cluster.list(PERSISTENT_VOLUMES)) {
    const { claimRef, nodeAffinity } = volumeSchema.parse(object).spec;
    if (!claimRef) continue;
    const [first = [], ...others] = nodeAffinity.required.nodeSelectorTerms.map(soleValues);
    for (const home of first.filter((value) => others.every((values) => values.includes(value))))
      byHome.set(home, `${object.metadata.name} of the claim ${claimRef.namespace}/${claimRef.name}`);
  }
  return ({ name, hostname }) => {
    const volume = byHome.get(name) ?? byHome.get(hostname);
    return volume && `node ${name} holds the local volume ${volume}`;
  };
}

/** Each storage driver has its own key for a node, so only the values are read. A zone's is no node's name. */
function soleValues({ matchExpressions, matchFields }: z.output<typeof termSchema>): string[] {
  return [...matchExpressions, ...matchFields].flatMap(({ operator, values }) =>
    operator === "In" && values.length === 1 ? values : [],
  );
}
