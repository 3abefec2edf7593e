import { NODES } from "../../../shared/cluster/resources.ts";
import type { DrillStatus } from "../../../shared/kinds/drill.ts";
import { counted } from "../../../shared/text.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import { MAX_PODS, nodePodsReader, type NodePods } from "../checks/node-pods.ts";
import { hasCordonOf } from "../cordon.ts";
import { evictAll } from "../evict.ts";
import { nodeOf } from "../rules/nodes.ts";
import { firstFew } from "../rules/wording.ts";
import { fetchWorkloads } from "../workloads.ts";
import { recordOf } from "./choose.ts";
import { abort, calledOff, enter, noted, recorded, secondsInStage, wait } from "./moves.ts";
import { guardsTake } from "./prepare.ts";
import { mayAct, type Turn } from "./turn.ts";

/** Evicts the victim's pods, as many as their budgets allow at a time, until none is left. */
export async function drain(turn: Turn): Promise<DrillStatus> {
  const { cluster } = await turn.target();
  const found = await lookAtVictim(turn);
  if (typeof found === "string") return abort(turn, calledOff(found));
  const { toEvict, terminating } = found;
  const { pods: known = [], workloads = [] } = turn.status;

  // A pod is recorded in one step and evicted in a later one, or a lost write would hide it from the recovery.
  const unknown = toEvict.filter((pod) => !known.some(({ uid }) => uid === pod.uid));
  if (known.length + unknown.length > MAX_PODS) return abort(turn, calledOff("new pods keep arriving on the node"));
  const remaining = new Set([...toEvict, ...terminating].map(({ uid }) => uid));
  const pods = [
    ...known.map((pod) => (remaining.has(pod.uid) ? pod : { ...pod, moved: true })),
    ...unknown.map(recordOf),
  ];
  const current = recorded(turn, {
    pods,
    workloads: [...workloads, ...(await fetchWorkloads(cluster, unknown, workloads))],
  });

  if (remaining.size === 0) {
    const drained = noted(
      recorded(current, { drainSeconds: secondsInStage(turn) }),
      "Drained",
      `${counted(pods.length, "pod")} moved`,
    );
    return enter(drained, { stage: "drained" }, guardsTake(turn) + millisecondsOf(turn.chaos.drainTimeout));
  }
  const due = toEvict.filter((pod) => !unknown.includes(pod));
  const blocked = await evictAll(cluster, due, { stillWanted: () => mayAct(turn) });
  const leaving = [...terminating, ...toEvict].map(
    ({ namespace, name }) => `pod ${namespace}/${name} has not gone yet`,
  );
  return wait(current, firstFew(blocked.length > 0 ? blocked : leaving));
}

/** The victim's pods, or why it is no longer ours to drain. */
export async function lookAtVictim({ target: connect, victim, holder }: Turn): Promise<NodePods | string> {
  const target = await connect();
  const { name, uid } = victim.node;
  const object = await target.cluster.get(NODES, { name });
  if (object?.metadata.uid !== uid) return `node ${name} vanished before the drill removed it`;
  const { leaving, protection } = nodeOf(object);
  if (leaving) return `something else is removing node ${name}`;
  if (protection) return `node ${name} ${protection}`;
  if (!hasCordonOf(object, holder)) return `someone has uncordoned node ${name}`;
  const pods = await nodePodsReader(target)(name);
  return pods.protections.length > 0 ? firstFew(pods.protections) : pods;
}
