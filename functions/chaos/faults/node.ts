// The faults `drain` and `terminate`, which take one node of a pool and remove its machine.

import { digest } from "../../../shared/base/digest.ts";
import { counted } from "../../../shared/base/text.ts";
import { parseDrillWorkload, type NodeSelect } from "../../../shared/config/chaos.ts";
import type { NodeVictim, Refusal } from "../../../shared/kinds/drill/status.ts";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import { NODES } from "../../../shared/kubernetes/resources.ts";
import { selectorText } from "../../../shared/kubernetes/workloads.ts";
import { activityRefusals, fetchGroupState, findGroup, type GroupState, type Member } from "../checks.ts";
import type { ChaosCluster } from "../context.ts";
import type { PoolTarget } from "../groups.ts";
import { poolOf } from "../pools/pool.ts";
import {
  budgetReader,
  fetchBoundVolumes,
  fetchNodePods,
  fetchWorkloadPods,
  localVolumeFinder,
  podSorter,
} from "../readers.ts";
import { unrecoveredWorkloads } from "../recovery.ts";
import { budgetBlocker, systemPodBlocker } from "../rules/budgets.ts";
import { hasCordonOf, nodeOf, nodeProblem, type Node } from "../rules/nodes.ts";
import { podTitle } from "../rules/pods.ts";
import { firstFew, joinRefusals, refusalsFor } from "../rules/refusals.ts";
import { inWords } from "../status.ts";
import type { Choice, Fault, FaultContext, Interruption, Plan, VictimPods } from "./fault.ts";

/** Each node that is examined costs a list of its pods. The next drill examines others. */
const MAX_NODES_EXAMINED = 25;
const MAX_PODS = 300;

export const drainFault: Fault<PoolTarget, NodeVictim> = {
  course: ["cordoning", "draining", "drained", "removing", "recovering"],
  maxPods: MAX_PODS,
  choose: chooseNode,
  fetchPods,
  fetchUnrecovered,
  describePass({ victim, status: { pods = [], drainSeconds, recoverySeconds = 0 } }) {
    const moved = `${counted(pods.length, "pod")} moved${drainSeconds === undefined ? "" : ` in ${inWords(drainSeconds)}`}`;
    return `recovered from the loss of node ${victim.node.name} in ${inWords(recoverySeconds)}, after ${moved}`;
  },
};

export const terminateFault: Fault<PoolTarget, NodeVictim> = {
  ...drainFault,
  course: ["cordoning", "reclaiming", "removing", "recovering"],
  describePass: ({ victim, status: { pods = [], recoverySeconds = 0 } }) =>
    `recovered in ${inWords(recoverySeconds)} from the loss of node ${victim.node.name} and its ${counted(pods.length, "pod")}, with ${noticeOf(victim)}`,
};

function noticeOf({ notice }: Pick<NodeVictim, "notice">): string {
  return notice === undefined ? "no notice" : `${notice} of notice`;
}

async function chooseNode(
  group: PoolTarget,
  target: ChaosCluster,
  { seed, select, chosen }: Choice<NodeVictim>,
): Promise<Plan<NodeVictim> | Refusal[]> {
  const state = await fetchGroupState(group.pool, target);
  const refusals = groupStateRefusals(state);
  if (refusals.length > 0) return refusals;
  let members = state.members.filter(({ node }) => !chosen || node.uid === chosen.victim.node.uid);
  if (members.length === 0) return [{ check: "whole", message: "the chosen node has left the group" }];

  const met: string[] = [];
  for await (const { wording, test } of conditionsOf([group.select, select], target.cluster)) {
    met.push(wording);
    members = members.filter(({ node }) => test(node));
    const subject = chosen ? "the chosen node no longer" : "no node of the group";
    if (members.length === 0) return [{ check: "select", message: `${subject} ${met.join(" and ")}` }];
  }
  return pickNode(group, state.members.length, members, seed, target);
}

function groupStateRefusals({ size, members, problems, freezes, shortages = [] }: GroupState): Refusal[] {
  if (size === undefined) return refusalsFor("group", problems);
  const tooSmall = problems.length === 0 && members.length < 2;
  return [
    ...refusalsFor("freeze", freezes),
    ...refusalsFor("whole", problems, "the group is not whole: "),
    ...refusalsFor(
      "whole",
      tooSmall ? [`the group has ${counted(members.length, "node")}, and needs two to spare one`] : [],
    ),
    ...refusalsFor("capacity", shortages, "the pool could not replace a node: "),
  ];
}

async function* conditionsOf(
  selects: readonly (NodeSelect | undefined)[],
  cluster: Cluster,
): AsyncIterable<{ wording: string; test: (node: Node) => boolean }> {
  for (const { node: name, zone, labels, workload } of selects.filter((select) => select !== undefined)) {
    if (name !== undefined) yield { wording: `is called ${name}`, test: (node) => node.name === name };
    if (zone !== undefined) yield { wording: `is in zone ${zone}`, test: (node) => node.zone === zone };
    if (labels !== undefined) {
      const labelSelector = typeof labels === "string" ? labels : selectorText({ matchLabels: labels });
      const uids = new Set<string>();
      for await (const { metadata } of cluster.list(NODES, { labelSelector, metadataOnly: true }))
        uids.add(metadata.uid);
      yield { wording: `matches ${labelSelector}`, test: ({ uid }) => uids.has(uid) };
    }
    if (workload !== undefined) {
      const pods = await fetchWorkloadPods(cluster, parseDrillWorkload(workload));
      const hosts = new Set(pods.filter(({ terminating }) => !terminating).map(({ node }) => node));
      yield { wording: `hosts a pod of ${workload}`, test: (node) => hosts.has(node.name) };
    }
  }
}

/** Picks at random a node that has pods and may lose them, or returns the reasons why there is none. */
async function pickNode(
  { fault, notice, pool }: PoolTarget,
  groupSize: number,
  members: readonly Member[],
  seed: string,
  target: ChaosCluster,
): Promise<Plan<NodeVictim> | Refusal[]> {
  const shuffled = members
    .map((member) => ({ member, rank: digest([seed, member.node.uid], 12) }))
    .sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const [sort, budgetsOf] = [podSorter(target), budgetReader(target.cluster)];
  const volumeOn = localVolumeFinder(await fetchBoundVolumes(target.cluster));
  const reasons = { budget: [] as string[], protected: [] as string[], empty: [] as string[] };
  let examined = 0;

  for (const { member } of shuffled) {
    const { node, machine } = member;
    const protection = protectionOf(member) ?? volumeOn(node);
    if (!machine || protection) {
      reasons.protected.push(protection ?? `node ${node.name} has no machine to remove`);
      continue;
    }
    if (examined++ === MAX_NODES_EXAMINED) break;
    const { toEvict, staying, protections } = await sort(
      await fetchNodePods(target.cluster, node.name),
      machine.drainRules,
    );
    const pods = [...toEvict, ...staying];
    const budgets = await budgetsOf(pods);
    const tooMany = pods.length > MAX_PODS ? `it has more than ${MAX_PODS} pods to move` : undefined;
    const [forbidden, unaffordable] = [
      protections[0] ?? tooMany ?? systemPodBlocker(pods, budgets),
      budgetBlocker(pods, budgets),
    ];
    if (forbidden) reasons.protected.push(`on ${node.name}, ${forbidden}`);
    else if (unaffordable) reasons.budget.push(`on ${node.name}, ${unaffordable}`);
    else if (toEvict.length === 0) reasons.empty.push(`node ${node.name} has no pod to move`);
    else {
      const refs = { node: { name: node.name, uid: node.uid }, machine: { name: machine.name, uid: machine.uid } };
      const done = fault === "drain" ? "drained and removed" : `removed with ${noticeOf({ notice })}`;
      return {
        victim: { fault, notice, pool, ...refs, groupSize },
        pods,
        summary: `node ${node.name}, one of ${groupSize}, with ${counted(pods.length, "pod")} to move`,
        effect: `node ${node.name} would have been ${done}`,
      };
    }
  }
  return (["budget", "protected", "empty"] as const).flatMap((check) => refusalsFor(check, reasons[check]));
}

function protectionOf({ node, machine }: Member): string | undefined {
  if (node.protection) return `node ${node.name} ${node.protection}`;
  return machine?.protection && `the machine of node ${node.name} ${machine.protection}`;
}

async function fetchPods({ victim, holder, connect }: FaultContext<NodeVictim>): Promise<VictimPods | Interruption> {
  const target = await connect();
  const { name, uid } = victim.node;
  const object = await target.cluster.get(NODES, { name });
  if (object?.metadata.uid !== uid)
    return { reason: `node ${name} vanished before the drill removed it`, isNodeLeaving: true };
  const { leaving, protection } = nodeOf(object);
  // An autoscaler's taint says only that it means to remove the node, and it may change its mind.
  if (leaving && (object.metadata.deletionTimestamp !== undefined || (await isMachineLeaving(victim, target))))
    return { reason: `something else is removing node ${name}`, isNodeLeaving: true };
  if (protection) return { reason: `node ${name} ${protection}` };
  if (!hasCordonOf(object, holder)) return { reason: `someone has uncordoned node ${name}` };
  const pods = await podSorter(target)(await fetchNodePods(target.cluster, name));
  return pods.protections.length > 0 ? { reason: firstFew(pods.protections) } : pods;
}

interface RemovalBlocker {
  readonly reason: string;
  /** Whether the pool is only adding or removing a node, so that the drill waits instead of aborting. */
  readonly temporary?: boolean;
}

/** Repeats the checks on the cordoned node and its group, and returns what forbids removing the machine, if anything. */
export async function removalBlocker(drill: FaultContext<NodeVictim>): Promise<RemovalBlocker | undefined> {
  const { run, context, victim, holder, status } = drill;
  const target = await drill.connect();
  const group = await findGroup(run.spec.group, target);
  if (Array.isArray(group)) return { reason: joinRefusals(group) };

  const pods = await fetchPods(drill);
  if ("reason" in pods) return pods;
  const isSudden = victim.fault === "terminate";
  const isNew = ({ uid }: { uid: string }): boolean => !status.pods?.some((known) => known.uid === uid);
  const [newPod] = isSudden
    ? [...pods.toEvict, ...pods.staying].filter(isNew)
    : [...pods.toEvict, ...pods.terminating, ...pods.staying.filter(isNew)];
  if (newPod)
    return { reason: `${podTitle(newPod)} has arrived on the node since the ${isSudden ? "cordon" : "drain"}` };

  const activity = await activityRefusals(target, { holder, runs: context.runs, parent: run.parent });
  if (activity.length > 0) return { reason: joinRefusals(activity) };

  const { members, problems, freezes } = await fetchGroupState(victim.pool, target, holder);
  const member = members.find(
    ({ node, machine }) => node.uid === victim.node.uid && machine?.uid === victim.machine.uid,
  );
  if (!member || member.machine?.leaving) return { reason: `something else is removing node ${victim.node.name}` };
  const forbidden = freezes[0] ?? protectionOf(member);
  if (forbidden) return { reason: forbidden };
  if (members.filter((each) => each === member || !nodeProblem(each.node)).length < victim.groupSize)
    return { reason: `the group has lost a node meanwhile${problems.length > 0 ? `: ${firstFew(problems)}` : ""}` };
  if (!member.node.ready) return { reason: `node ${victim.node.name} is not Ready` };
  // An autoscaler may be adding a node for the evicted pods. A drain waits for that, and a spot reclaim does not.
  return problems.length > 0 && !isSudden
    ? { reason: `the group is not whole: ${firstFew(problems)}`, temporary: true }
    : undefined;
}

/** Whether the victim's machine is being deleted, or is gone. */
export async function isMachineLeaving(victim: NodeVictim, target: ChaosCluster): Promise<boolean> {
  const { machines } = await poolOf(victim.pool, target).inspect();
  return machines.find(({ uid }) => uid === victim.machine.uid)?.leaving ?? true;
}

async function fetchUnrecovered({ victim, status, connect }: FaultContext<NodeVictim>): Promise<string[]> {
  const target = await connect();
  const { name, uid } = victim.node;
  const namesake = await target.cluster.get(NODES, { name });
  if (namesake?.metadata.uid === uid) return [`node ${name} is still there`];
  const { machines, members, problems, sizeFollowsLoss } = await fetchGroupState(victim.pool, target);
  if (machines.some((machine) => machine.uid === victim.machine.uid))
    return [`machine ${victim.machine.name} is still there`];
  if (sizeFollowsLoss && members.length < victim.groupSize)
    return [`the group has ${counted(members.length, "Node")} and had ${victim.groupSize}`];
  if (problems.length > 0) return [...problems];
  return unrecoveredWorkloads(target.cluster, status.workloads, namesake ? undefined : name);
}
