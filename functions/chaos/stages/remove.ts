import type { DrillStatus, DrillVerdict } from "../../../shared/kinds/drill.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import { protectionOf } from "../checks/candidates.ts";
import { findGroup } from "../checks/checks.ts";
import { activityRefusals } from "../checks/cluster.ts";
import { fetchGroupState } from "../checks/survey.ts";
import { guardHasPassed } from "../guard.ts";
import { poolOf } from "../pools/pools.ts";
import { faultOf } from "../rules/nodes.ts";
import { firstFew, joinRefusals } from "../rules/wording.ts";
import { lookAtVictim } from "./drain.ts";
import { abort, calledOff, enter, INTENT_LASTS, noted, release, wait } from "./moves.ts";
import { mayAct, type Turn } from "./turn.ts";

/** The last moment at which the drill can be undone: the node is empty, and its machine still runs. */
export async function awaitClearance(turn: Turn): Promise<DrillStatus> {
  const hindrance = await hindranceTo(turn);
  // An autoscaler may be quick to take a node that we have emptied. The loss is still the drill's, to watch and to lock for.
  if (hindrance)
    return (await isLeaving(turn)) ? removed(turn, { note: ", by something other than the drill" }) : hindrance;
  if (!guardHasPassed(turn.status)) return wait(turn, "the guard has not passed since the drain");
  return enter(
    turn.status.guard ? noted(turn, "GuardPassed", "after the drain") : turn,
    { stage: "removing" },
    INTENT_LASTS,
  );
}

/** Repeats the checks, and has the pool remove the machine. */
export async function remove(turn: Turn): Promise<DrillStatus> {
  // An earlier try may have got through.
  if (await isLeaving(turn)) return removed(turn);
  const hindrance = await hindranceTo(turn);
  if (hindrance) return hindrance;
  const pool = poolOf(turn.victim.pool, await turn.target());
  if (!(await mayAct(turn))) return wait(turn, "the machine has not been removed");
  await pool.remove(turn.victim.machine, turn.holder);
  return removed(turn);
}

/** Keeps the cordon and the lock until no removal can be on its way any more. */
export async function settle(turn: Turn<"settling">): Promise<DrillStatus> {
  const { ending, deadline } = turn.progress;
  // The time is taken first: only a look that begins after the deadline can show that nothing will land.
  const settled = turn.context.now() >= Date.parse(deadline);
  if (await isLeaving(turn)) return removed(turn, { ending });
  if (!settled) return wait(turn, "making sure that the machine's removal is not already on its way");
  await poolOf(turn.victim.pool, await turn.target()).spare?.(turn.victim.machine, turn.holder);
  return release(turn, ending);
}

function removed(turn: Turn, { ending, note = "" }: { ending?: DrillVerdict; note?: string } = {}): DrillStatus {
  const gone = noted(turn, "Removed", `machine ${turn.victim.machine.name}${note}`);
  return enter(gone, { stage: "recovering", ending }, millisecondsOf(turn.chaos.recoveryTimeout));
}

async function isLeaving({ victim, target }: Turn): Promise<boolean> {
  const { machines } = await poolOf(victim.pool, await target()).inspect();
  return machines.find(({ uid }) => uid === victim.machine.uid)?.leaving ?? true;
}

/** What the drill does in place of removing the machine, if anything speaks against that. */
async function hindranceTo(turn: Turn): Promise<DrillStatus | undefined> {
  const { run, context, victim, holder } = turn;
  const target = await turn.target();
  const callOff = (reason: string): DrillStatus => abort(turn, calledOff(reason));

  const group = await findGroup(run.spec.group, target);
  if (Array.isArray(group)) return callOff(joinRefusals(group));
  const pods = await lookAtVictim(turn);
  if (typeof pods === "string") return callOff(pods);
  const [newcomer] = [...pods.toEvict, ...pods.terminating];
  if (newcomer) return callOff(`pod ${newcomer.namespace}/${newcomer.name} has arrived on the node since the drain`);
  const activity = await activityRefusals(target, { holder, runs: context.runs, parent: run.parent });
  if (activity.length > 0) return callOff(joinRefusals(activity));

  const { members, faults, freezes } = await fetchGroupState(victim.pool, target, holder);
  const member = members.find(
    ({ node, machine }) => node.uid === victim.node.uid && machine?.uid === victim.machine.uid,
  );
  if (!member || member.machine?.leaving) return callOff(`something else is removing node ${victim.node.name}`);
  const forbidden = freezes[0] ?? protectionOf(member);
  if (forbidden) return callOff(forbidden);
  const healthy = members.filter(({ node }) => !faultOf(node, holder)).length;
  if (healthy < victim.groupSize)
    return callOff(`the group has lost a node meanwhile${faults.length > 0 ? `: ${firstFew(faults)}` : ""}`);
  // An autoscaler may be adding a node for the evicted pods, which is worth waiting for.
  return faults.length > 0 ? wait(turn, `the group is not whole: ${firstFew(faults)}`) : undefined;
}
