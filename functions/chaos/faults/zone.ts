// The fault `zone`, which drains every worker node of a zone, holds it empty, and gives it back.

import { mapConcurrently } from "../../../shared/base/concurrency.ts";
import { counted } from "../../../shared/base/text.ts";
import { suggestion } from "../../../shared/base/validation.ts";
import type { Refusal, ZoneVictim } from "../../../shared/kinds/drill/status.ts";
import type { Cluster, KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { NODES, PODS } from "../../../shared/kubernetes/resources.ts";
import { fetchGroupState } from "../checks.ts";
import type { ChaosCluster } from "../context.ts";
import { fetchGroups, type ZoneTarget } from "../groups.ts";
import { budgetReader, fetchBoundVolumes, fetchNodePods, podSorter } from "../readers.ts";
import { unrecoveredWorkloads } from "../recovery.ts";
import { budgetBlocker, systemPodBlocker } from "../rules/budgets.ts";
import { hasCordonOf, nodeOf, nodeProblem, ZONE_LABEL, type Node } from "../rules/nodes.ts";
import { hostOf, placementBlocker, settle, tenantOf, type Host, type Tenant } from "../rules/placement.ts";
import { podOf, podTitle, type DrainRule, type Pod } from "../rules/pods.ts";
import { firstFew, refusalsFor } from "../rules/refusals.ts";
import { selectsNode } from "../rules/selectors.ts";
import { inWords } from "../status.ts";
import type { Choice, Fault, FaultContext, Interruption, Plan } from "./fault.ts";

/** One step must cordon them all, and list the pods of each. */
const MAX_NODES = 100;
const MAX_PODS = 700;

export const zoneFault: Fault<ZoneTarget, ZoneVictim> = {
  course: ["cordoning", "draining", "rescheduling", "holding"],
  maxPods: MAX_PODS,
  choose: chooseZone,

  async fetchPods(drill) {
    const target = await drill.connect();
    const nodes = await fetchHeldNodes(drill);
    if ("reason" in nodes) return nodes;
    const pods = await podSorter(target)(await podsOn(nodes.ours, target));
    // No machine is removed, so a pod that tolerates the cordon is not disturbed at all.
    return pods.protections.length > 0 ? { reason: firstFew(pods.protections) } : { ...pods, staying: [] };
  },

  fetchUnrecovered: async ({ status, connect }) => unrecoveredWorkloads((await connect()).cluster, status.workloads),

  describePass: ({ victim, status: { pods = [], recoverySeconds = 0 } }) =>
    `did without zone ${victim.zone} for ${victim.hold}, with ${counted(pods.length, "pod")} replaced elsewhere in ${inWords(recoverySeconds)}`,
};

async function chooseZone(
  { zone, hold }: ZoneTarget,
  target: ChaosCluster,
  { chosen }: Choice<ZoneVictim>,
): Promise<Plan<ZoneVictim> | Refusal[]> {
  const { nodes, hosts, zones } = await fetchNodes(zone, target.cluster);
  if (nodes.length === 0)
    return [{ check: "select", message: `no worker node is in zone ${zone}.${suggestion(zone, zones)}` }];
  if (nodes.length > MAX_NODES) return [{ check: "protected", message: `the zone has more than ${MAX_NODES} nodes` }];
  const uids = (list: readonly { uid: string }[]): string =>
    list
      .map(({ uid }) => uid)
      .sort()
      .join();
  if (chosen && uids(chosen.victim.nodes) !== uids(nodes))
    return [{ check: "whole", message: "the zone's nodes have changed since they were chosen" }];

  const { freezes, drainRules } = await fetchPoolRules(nodes, target);
  const { inside, tenants } = await fetchTenants(nodes, hosts, target.cluster);
  const { toEvict: pods, protections } = await podSorter(target)(inside, drainRules);
  if (pods.length > MAX_PODS)
    return [{ check: "protected", message: `the zone has more than ${MAX_PODS} pods to move` }];
  const budgets = await budgetReader(target.cluster)(pods);
  const moving = pods.flatMap(({ uid }) => tenants.get(uid) ?? []);
  const refusals = [
    ...refusalsFor(
      "whole",
      nodes.flatMap((node) => nodeProblem(node) ?? []),
      "the zone is not whole: ",
    ),
    ...refusalsFor("freeze", freezes),
    ...refusalsFor("protected", [
      ...nodes.flatMap(({ name, protection }) => (protection ? `node ${name} ${protection}` : [])),
      ...protections,
      ...[systemPodBlocker(pods, budgets) ?? []].flat(),
    ]),
    ...refusalsFor("budget", [budgetBlocker(pods, budgets, { oneAtATime: true, taker: "the zone has" }) ?? []].flat()),
    ...refusalsFor("volume", await boundByVolumes(moving, hosts, target.cluster)),
    ...refusalsFor("capacity", [placementBlocker(moving, hosts) ?? []].flat()),
  ];
  if (refusals.length > 0) return refusals;
  if (pods.length === 0) return [{ check: "empty", message: `zone ${zone} has no pod to move` }];
  return {
    victim: { fault: "zone", zone, hold, nodes: nodes.map(({ name, uid }) => ({ name, uid })) },
    pods,
    summary: `zone ${zone}, with ${counted(nodes.length, "node")} and ${counted(pods.length, "pod")} to move`,
    effect: `zone ${zone} would have been drained for ${hold}`,
  };
}

/** The zone's worker nodes, and every node as the scheduler would see it once those are cordoned. */
async function fetchNodes(zone: string, cluster: Cluster): Promise<{ nodes: Node[]; hosts: Host[]; zones: string[] }> {
  const [nodes, hosts, zones] = [[] as Node[], [] as Host[], new Set<string>()];
  for await (const object of cluster.list(NODES)) {
    const node = nodeOf(object);
    if (node.zone === zone && !node.controlPlane) nodes.push(node);
    if (node.zone) zones.add(node.zone);
    hosts.push(hostOf(object, node.zone !== zone && !nodeProblem(node)));
  }
  return { nodes, hosts, zones: [...zones].filter((other) => other !== zone) };
}

/** What the configured pools with nodes in the zone say against a drain. */
async function fetchPoolRules(
  nodes: readonly Node[],
  target: ChaosCluster,
): Promise<{ freezes: string[]; drainRules: DrainRule[] }> {
  const [freezes, drainRules] = [new Set<string>(), new Set<DrainRule>()];
  for (const { target: group } of await fetchGroups(target)) {
    if (!("pool" in group)) continue;
    const state = await fetchGroupState(group.pool, target);
    for (const { machine } of state.members.filter(({ node }) => nodes.some(({ uid }) => uid === node.uid))) {
      for (const freeze of state.freezes) freezes.add(freeze);
      if (machine?.protection) freezes.add(`machine ${machine.name} ${machine.protection}`);
      for (const rule of machine?.drainRules ?? []) drainRules.add(rule);
    }
  }
  return { freezes: [...freezes], drainRules: [...drainRules] };
}

/** Lists every pod once. Those outside the zone are settled on their hosts, and those inside it are returned. */
async function fetchTenants(
  nodes: readonly Node[],
  hosts: readonly Host[],
  cluster: Cluster,
): Promise<{ inside: Pod[]; tenants: Map<string, Tenant> }> {
  const [names, byName] = [new Set(nodes.map(({ name }) => name)), new Map(hosts.map((host) => [host.name, host]))];
  const [inside, tenants] = [[] as Pod[], new Map<string, Tenant>()];
  for await (const object of cluster.list(PODS)) {
    const pod = podOf(object);
    const host = byName.get(pod.node ?? "");
    if (!host || pod.finished) continue;
    if (names.has(host.name)) {
      inside.push(pod);
      tenants.set(pod.uid, tenantOf(object));
    } else settle(host, tenantOf(object));
  }
  return { inside, tenants };
}

/** Names each pod with a volume that no node outside the zone can reach. */
async function boundByVolumes(pods: readonly Tenant[], hosts: readonly Host[], cluster: Cluster): Promise<string[]> {
  const volumes = new Map((await fetchBoundVolumes(cluster)).map((volume) => [volume.claim, volume]));
  return pods.flatMap((pod) =>
    pod.spec.volumes.flatMap(({ persistentVolumeClaim }) => {
      const volume = volumes.get(`${pod.namespace}/${persistentVolumeClaim?.claimName ?? ""}`);
      if (!volume || hosts.some((host) => host.open && selectsNode(volume.nodes, host))) return [];
      return `${podTitle(pod)} is bound to the zone by the volume ${volume.name} of its claim ${volume.claim}`;
    }),
  );
}

async function podsOn(nodes: readonly string[], { cluster, context }: ChaosCluster): Promise<Pod[]> {
  return (await mapConcurrently(nodes, context.signal, (name) => fetchNodePods(cluster, name))).flat();
}

/** The names of the zone's nodes, unless the drill has lost its hold on one. A node that has gone is not missed. */
async function fetchHeldNodes({
  victim,
  holder,
  connect,
}: FaultContext<ZoneVictim>): Promise<{ ours: string[]; added: string[] } | Interruption> {
  const objects: KubernetesObject[] = [];
  for await (const object of (await connect()).cluster.list(NODES, { labelSelector: `${ZONE_LABEL}=${victim.zone}` }))
    if (!nodeOf(object).controlPlane) objects.push(object);
  const ours = objects.filter(({ metadata }) => victim.nodes.some(({ uid }) => uid === metadata.uid));
  const lifted = ours.find((object) => !hasCordonOf(object, holder));
  if (lifted) return { reason: `someone has uncordoned node ${lifted.metadata.name}` };
  const namesOf = (list: readonly KubernetesObject[]): string[] => list.map(({ metadata }) => metadata.name);
  return { ours: namesOf(ours), added: namesOf(objects.filter((object) => !ours.includes(object))) };
}

/** Why the zone is not being done without after all. An autoscaler may have added a node to it, which is not taken. */
export async function zoneBreach(drill: FaultContext<ZoneVictim>): Promise<string | undefined> {
  const nodes = await fetchHeldNodes(drill);
  if ("reason" in nodes) return nodes.reason;
  const pod = (await podsOn(nodes.added, await drill.connect())).find(({ controller }) =>
    drill.status.workloads?.some(({ uid }) => uid === controller?.uid),
  );
  return pod && `the new node ${pod.node ?? ""} has taken ${podTitle(pod)} back into zone ${drill.victim.zone}`;
}
