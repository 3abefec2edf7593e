import type { DrillStatus, DrillVerdict, TimelineEntry, Refusal, DrillStage } from "../../../shared/kinds/drill.ts";
import { DAY, MINUTE, SECOND, timestamp } from "../../../shared/units/time.ts";
import { chaosDefinition } from "../definition.ts";
import { joinRefusals } from "../rules/wording.ts";
import type { Look, Turn } from "./turn.ts";

/** How long an intent to lock, to cordon or to remove stands. */
export const INTENT_LASTS = MINUTE;
/** An undo outlasts any outage that the cluster itself is likely to outlast. */
export const UNDO_LASTS = 7 * DAY;

type Position = Pick<Look, "status" | "context">;

export function calledOff(message: string): DrillVerdict {
  return { phase: "Inconclusive", outcome: "Aborted", message };
}

/** Adds to the timeline. */
export function noted<At extends Position>(at: At, event: TimelineEntry["event"], message: string): At {
  const moment = { at: timestamp(at.context.now()), event, message };
  return recorded(at, { timeline: [...at.status.timeline, moment] });
}

export function recorded<At extends Position>(at: At, facts: Partial<DrillStatus>): At {
  return { ...at, status: { ...at.status, ...facts } };
}

export function enter({ status, context }: Position, stage: DrillStage, lasts: number): DrillStatus {
  const now = context.now();
  const progress = { ...stage, since: timestamp(now), deadline: timestamp(now + lasts) };
  return saying({ ...status, progress }, undefined);
}

/** Stays in the stage. `reason` is also what a deadline will blame. */
export function wait({ status }: Position, reason: string): DrillStatus {
  return saying(status, reason);
}

/** A verdict and its message stand, although the drill may go on watching. */
function saying(status: DrillStatus, message: string | undefined): DrillStatus {
  return status.outcome ? status : { ...status, phase: "Running", message };
}

export function conclude({ status }: Position, { phase, outcome, message }: DrillVerdict): DrillStatus {
  return status.outcome ? status : { ...status, phase, outcome, message };
}

export function refused(refusals: readonly Refusal[]): DrillVerdict {
  return { phase: "Inconclusive", outcome: "Refused", message: `refused: ${joinRefusals(refusals)}` };
}

/** For checks that fail before the node is touched. */
export function refuse(turn: Turn, refusals: readonly Refusal[]): DrillStatus {
  return release(recorded(turn, { refusals }), refused(refusals));
}

export function release(turn: Turn, ending: DrillVerdict): DrillStatus {
  return enter(turn, { stage: "releasing", ending, after: turn.progress.stage }, UNDO_LASTS);
}

/** Decides that the drill goes no further. It touches nothing: the undo follows once this is stored. */
export function abort(turn: Turn, ending: DrillVerdict): DrillStatus {
  const { progress, context } = turn;
  const aborted = noted(turn, "Aborted", ending.message);
  if (progress.stage === "recovering") return { ...aborted.status, progress: { ...progress, ending } };
  if (progress.stage !== "removing") return release(aborted, ending);
  // A removal has no precondition that could stop it. One that was sent in time can land for as long as its step lives.
  const lastLanding = Date.parse(progress.deadline) + chaosDefinition.timeoutSeconds * SECOND;
  return enter(aborted, { stage: "settling", ending }, lastLanding - context.now());
}

export function secondsInStage({ progress, context }: Turn): number {
  return Math.round((context.now() - Date.parse(progress.since)) / 100) / 10;
}
