// Reads of the chosen node once a drill is under way: whether the drill may go on, and whether the cluster has healed.

import * as z from "zod";
import { counted } from "../../shared/base/text.ts";
import type { EvictedWorkload, Victim } from "../../shared/kinds/drill/status.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { NODES, PODS } from "../../shared/kubernetes/resources.ts";
import { nodePodsReader, protectionOf, type NodePods } from "./candidates.ts";
import { activityRefusals, fetchGroupState, findGroup } from "./checks.ts";
import type { ChaosCluster, DrillContext } from "./context.ts";
import { poolOf } from "./pools/pool.ts";
import { REPLICA_SETS, STATEFUL_SETS } from "./resources.ts";
import { nodeProblem, hasCordonOf, nodeOf } from "./rules/nodes.ts";
import { podOf, type Pod } from "./rules/pods.ts";
import { firstFew, joinRefusals } from "./rules/refusals.ts";

/** Returns the victim's pods, or the reason why the node is no longer this drill's to drain. */
export async function fetchVictimPods(
  { node: { name, uid } }: Victim,
  holder: string,
  target: ChaosCluster,
): Promise<NodePods | string> {
  const object = await target.cluster.get(NODES, { name });
  if (object?.metadata.uid !== uid) return `node ${name} vanished before the drill removed it`;
  const { leaving, protection } = nodeOf(object);
  if (leaving) return `something else is removing node ${name}`;
  if (protection) return `node ${name} ${protection}`;
  if (!hasCordonOf(object, holder)) return `someone has uncordoned node ${name}`;
  const pods = await nodePodsReader(target)(name);
  return pods.protections.length > 0 ? firstFew(pods.protections) : pods;
}

export interface RemovalBlocker {
  readonly reason: string;
  /** Whether it may clear by itself, so that the drill waits instead of aborting. */
  readonly temporary?: boolean;
}

/** Repeats the checks on the drained node and its group, and returns what forbids removing the machine, if anything. */
export async function removalBlocker({
  run,
  context,
  victim,
  holder,
  connect,
}: DrillContext): Promise<RemovalBlocker | undefined> {
  const target = await connect();
  const group = await findGroup(run.spec.group, target);
  if (Array.isArray(group)) return { reason: joinRefusals(group) };

  const pods = await fetchVictimPods(victim, holder, target);
  if (typeof pods === "string") return { reason: pods };
  const [newPod] = [...pods.toEvict, ...pods.terminating];
  if (newPod) return { reason: `pod ${newPod.namespace}/${newPod.name} has arrived on the node since the drain` };

  const activity = await activityRefusals(target, { holder, runs: context.runs, parent: run.parent });
  if (activity.length > 0) return { reason: joinRefusals(activity) };

  const { members, problems, freezes } = await fetchGroupState(victim.pool, target, holder);
  const member = members.find(
    ({ node, machine }) => node.uid === victim.node.uid && machine?.uid === victim.machine.uid,
  );
  if (!member || member.machine?.leaving) return { reason: `something else is removing node ${victim.node.name}` };
  const forbidden = freezes[0] ?? protectionOf(member);
  if (forbidden) return { reason: forbidden };
  if (members.filter(({ node }) => !nodeProblem(node, holder)).length < victim.groupSize)
    return { reason: `the group has lost a node meanwhile${problems.length > 0 ? `: ${firstFew(problems)}` : ""}` };
  // An autoscaler may be adding a node for the evicted pods, which is worth waiting for.
  return problems.length > 0 ? { reason: `the group is not whole: ${firstFew(problems)}`, temporary: true } : undefined;
}

/** Whether the victim's machine is being deleted, or is gone. */
export async function isMachineLeaving(victim: Victim, target: ChaosCluster): Promise<boolean> {
  const { machines } = await poolOf(victim.pool, target).inspect();
  return machines.find(({ uid }) => uid === victim.machine.uid)?.leaving ?? true;
}

/** Lists what has not recovered yet from the victim's removal. The list is empty once the cluster has healed. */
export async function fetchUnrecovered(
  victim: Victim,
  workloads: readonly EvictedWorkload[],
  target: ChaosCluster,
): Promise<string[]> {
  const { name, uid } = victim.node;
  if ((await target.cluster.get(NODES, { name }))?.metadata.uid === uid) return [`node ${name} is still there`];
  const { machines, members, problems, sizeFollowsLoss } = await fetchGroupState(victim.pool, target);
  if (machines.some((machine) => machine.uid === victim.machine.uid))
    return [`machine ${victim.machine.name} is still there`];
  if (sizeFollowsLoss && members.length < victim.groupSize)
    return [`the group has ${counted(members.length, "Node")} and had ${victim.groupSize}`];
  return problems.length > 0 ? [...problems] : unrecoveredWorkloads(target.cluster, workloads);
}

/** The controllers of these pods that are not `known` yet, with the Ready pods that each has now. */
export async function fetchWorkloads(
  cluster: Cluster,
  pods: readonly Pod[],
  known: readonly EvictedWorkload[],
): Promise<EvictedWorkload[]> {
  const fresh = new Map<string, Omit<EvictedWorkload, "ready">>();
  for (const { namespace, controller } of pods) {
    // A Job may finish, or give up, rather than have a Ready pod again.
    if (!controller || controller.kind === "Job" || known.some(({ uid }) => uid === controller.uid)) continue;
    fresh.set(controller.uid, { kind: controller.kind, namespace, name: controller.name, uid: controller.uid });
  }
  const ready = await readyPods(cluster, [...fresh.values()]);
  return [...fresh.values()].map((workload) => ({ ...workload, ready: ready.get(workload.uid) ?? 0 }));
}

/** The workloads that have fewer Ready pods than before the drain, and not because they were scaled down. */
async function unrecoveredWorkloads(cluster: Cluster, workloads: readonly EvictedWorkload[]): Promise<string[]> {
  const counts = await readyPods(cluster, workloads);
  const short: string[] = [];
  for (const workload of workloads) {
    const ready = counts.get(workload.uid) ?? 0;
    if (ready >= workload.ready) continue;
    const wanted = Math.min(workload.ready, await replicasOf(cluster, workload));
    if (ready < wanted)
      short.push(`${workload.kind} ${workload.namespace}/${workload.name} has ${ready} of ${wanted} pods Ready`);
  }
  return short;
}

/** Counts the Ready pods by their controller's UID. The controller's own counter could be stale. */
async function readyPods(
  cluster: Cluster,
  workloads: readonly Pick<EvictedWorkload, "namespace">[],
): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (const namespace of new Set(workloads.map((workload) => workload.namespace))) {
    for await (const object of cluster.list(PODS, { namespace })) {
      const { controller, ready, terminating, finished } = podOf(object);
      if (controller && ready && !terminating && !finished)
        counts.set(controller.uid, (counts.get(controller.uid) ?? 0) + 1);
    }
  }
  return counts;
}

const scaleSchema = z.object({ replicas: z.number().default(1) });

/** A controller that cannot be read must get all of its pods back, since a doubtful recovery does not count. */
async function replicasOf(cluster: Cluster, { kind, namespace, name, uid }: EvictedWorkload): Promise<number> {
  const resource = [REPLICA_SETS, STATEFUL_SETS].find((type) => type.kind === kind);
  const object = resource && (await cluster.get(resource, { namespace, name }));
  return object?.metadata.uid === uid ? scaleSchema.parse(object.spec).replicas : Infinity;
}
