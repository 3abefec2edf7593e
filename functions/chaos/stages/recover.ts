import { NODES } from "../../../shared/cluster/resources.ts";
import type { DrillStatus, DrillVerdict } from "../../../shared/kinds/drill.ts";
import { counted } from "../../../shared/text.ts";
import { formatDuration } from "../../../shared/units/duration.ts";
import { MINUTE, SECOND } from "../../../shared/units/time.ts";
import { fetchGroupState } from "../checks/survey.ts";
import { guardHasPassed } from "../guard.ts";
import { firstFew } from "../rules/wording.ts";
import { unrecoveredWorkloads } from "../workloads.ts";
import { calledOff, enter, noted, recorded, release, secondsInStage, wait } from "./moves.ts";
import { guardsTake } from "./prepare.ts";
import { leaveLocked } from "./release.ts";
import type { Turn } from "./turn.ts";

/** The look that is due at the deadline may come this late, and still count as in time. */
export const LAST_LOOK = MINUTE;

/** Watches until the victim has gone, the group is whole and the pods run again. */
export async function recover(turn: Turn<"recovering">): Promise<DrillStatus> {
  const { ending, deadline } = turn.progress;
  const lateness = turn.context.now() - Date.parse(deadline);
  const lacking = await lacks(turn);
  if (lacking.length > 0) {
    if (lateness >= 0) return notRecovered(turn, "Failed", firstFew(lacking));
    // An aborted drill has its verdict at once, and is watched on.
    return ending && !turn.status.outcome ? leaveLocked(turn, ending) : wait(turn, firstFew(lacking));
  }
  const recoverySeconds = secondsInStage(turn);
  const recovered = noted(recorded(turn, { recoverySeconds }), "Recovered", `after ${inWords(recoverySeconds)}`);
  if (ending) return release(recovered, ending);
  if (lateness > LAST_LOOK)
    return release(recovered, calledOff("it has recovered, but was not seen to by its deadline"));
  return turn.status.guard
    ? enter(recovered, { stage: "confirming" }, guardsTake(turn))
    : release(recovered, success(recovered));
}

/** Harm that came with the last moments of the recovery must not slip between two rounds of the guard. */
export function confirm(turn: Turn): DrillStatus {
  if (!guardHasPassed(turn.status)) return wait(turn, "the guard has not passed since the recovery");
  return release(noted(turn, "GuardPassed", "after the recovery"), success(turn));
}

export function notRecovered(turn: Turn<"recovering">, phase: "Failed" | "Error", reason: string): DrillStatus {
  const { since, deadline, ending } = turn.progress;
  const allowed = formatDuration(Date.parse(deadline) - Date.parse(since));
  const message = `no recovery from the loss of node ${turn.victim.node.name} within ${allowed}: ${reason}`;
  return release(turn, {
    phase: ending?.phase === "Failed" ? "Failed" : phase,
    outcome: "NotRecovered",
    message,
    pauses: true,
  });
}

async function lacks({ target: connect, victim, status }: Turn): Promise<string[]> {
  const target = await connect();
  const { name, uid } = victim.node;
  if ((await target.cluster.get(NODES, { name }))?.metadata.uid === uid) return [`node ${name} is still there`];
  const { machines, members, faults, sizeFollowsLoss } = await fetchGroupState(victim.pool, target);
  if (machines.some((machine) => machine.uid === victim.machine.uid))
    return [`machine ${victim.machine.name} is still there`];
  if (sizeFollowsLoss && members.length < victim.groupSize)
    return [`the group has ${counted(members.length, "Node")} and had ${victim.groupSize}`];
  return faults.length > 0 ? [...faults] : unrecoveredWorkloads(target.cluster, status.workloads ?? []);
}

function success({ status: { pods = [], drainSeconds = 0, recoverySeconds = 0 }, victim }: Turn): DrillVerdict {
  const drained = `${counted(pods.length, "pod")} moved in ${inWords(drainSeconds)}`;
  const message = `recovered from the loss of node ${victim.node.name} in ${inWords(recoverySeconds)}, after ${drained}`;
  return { phase: "Successful", outcome: "Recovered", message };
}

function inWords(seconds: number): string {
  return formatDuration(seconds * SECOND);
}
