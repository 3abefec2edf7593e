import { isClusterError } from "../../../shared/cluster/cluster.ts";
import { NODES } from "../../../shared/cluster/resources.ts";
import type { DrillStatus, DrillVerdict, TimelineEntry } from "../../../shared/kinds/drill.ts";
import { truncate } from "../../../shared/text.ts";
import { timestamp } from "../../../shared/units/time.ts";
import { uncordon } from "../cordon.ts";
import { changeLease, readLease, UNLOCKED, type Lease, type LeaseChange } from "../lease.ts";
import { nodeOf } from "../rules/nodes.ts";
import { conclude, noted } from "./moves.ts";
import type { Turn } from "./turn.ts";

/** Undoes the cordon, then gives back the lock, and only then has a verdict. Every drill that chose a victim ends here. */
export async function letGo(turn: Turn<"releasing">): Promise<DrillStatus> {
  const { ending, after } = turn.progress;
  const wasCordoned = after !== "locking" && after !== "guarding" && (await liftCordon(turn));
  const undone = wasCordoned ? noted(turn, "Uncordoned", `node ${turn.victim.node.name}`) : turn;
  const status = ending.outcome === "NotRecovered" ? await leaveLocked(undone, ending) : await unlock(undone, ending);
  return { ...status, progress: undefined };
}

/** Gives the verdict while the node is missing. The lock stays, marked so that `chaos resume` may release it. */
export async function leaveLocked(turn: Turn, ending: DrillVerdict): Promise<DrillStatus> {
  const { holder, context } = turn;
  await changeLease((await turn.target()).cluster, context.now(), (lease) => ({
    ...pause(turn, ending, lease),
    ...(lease.holder === holder && { holderEnded: ending.phase }),
  }));
  return conclude(notingPause(turn, ending), ending);
}

async function unlock(turn: Turn, ending: DrillVerdict): Promise<DrillStatus> {
  const { holder, context } = turn;
  const { cluster } = await turn.target();
  const cooling = has(turn, "Cordoned") && { coolingSince: timestamp(context.now()) };
  try {
    await changeLease(cluster, context.now(), (lease) => ({
      ...pause(turn, ending, lease),
      ...(lease.holder === holder && { ...UNLOCKED, ...cooling }),
      lastDrill: holder,
    }));
  } catch (error) {
    if (!isRefusal(error) || (await readLease(cluster)).holder === holder) throw error;
  }
  const paused = notingPause(turn, ending);
  return conclude(has(turn, "Locked") ? noted(paused, "Unlocked", "the lock is free") : paused, ending);
}

async function liftCordon({ target, victim, holder }: Turn): Promise<boolean> {
  const { cluster } = await target();
  try {
    return await uncordon(cluster, victim.node, holder);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const object = await cluster.get(NODES, victim.node);
    if (object && nodeOf(object).takenBy === holder) throw error;
    return false;
  }
}

/** A drill that was never allowed to write has nothing to undo, and must not try for days. */
function isRefusal(error: unknown): boolean {
  return isClusterError(error, "Forbidden", "Invalid");
}

/** An earlier reason stands. A drill pauses once for each cause, so that it does not overrule a person's resume. */
function pause(turn: Turn, ending: DrillVerdict, { paused }: Lease): LeaseChange {
  return pausesAnew(turn, ending) && paused === undefined
    ? { paused: truncate(`by ${turn.run.id}: ${ending.message}`, 500) }
    : {};
}

function notingPause(turn: Turn, ending: DrillVerdict): Turn {
  return pausesAnew(turn, ending)
    ? noted(turn, "Paused", `until a person resumes chaos, since ${ending.message}`)
    : turn;
}

function pausesAnew(turn: Turn, { pauses = false, outcome }: DrillVerdict): boolean {
  return pauses && (outcome === "NotRecovered" || !has(turn, "Paused"));
}

function has({ status }: Turn, event: TimelineEntry["event"]): boolean {
  return status.timeline.some((moment) => moment.event === event);
}
