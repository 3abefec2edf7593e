// Pure changes to a drill's status, and the wording of its verdicts.

import { formatDuration, SECOND, timestamp } from "../../shared/base/time.ts";
import type { DrillStatus, DrillVerdict, MovedPod, Refusal, TimelineEntry } from "../../shared/kinds/drill/status.ts";
import type { DrillContext, BaseContext } from "./context.ts";
import type { Pod } from "./rules/pods.ts";
import { joinRefusals } from "./rules/refusals.ts";

export function withStatus<Current extends BaseContext>(drill: Current, change: Partial<DrillStatus>): Current {
  return { ...drill, status: { ...drill.status, ...change } };
}

/** Adds an entry to the timeline. */
export function withTimeline<Current extends BaseContext>(
  drill: Current,
  event: TimelineEntry["event"],
  message: string,
): Current {
  const entry = { at: timestamp(drill.context.now()), event, message };
  return withStatus(drill, { timeline: [...drill.status.timeline, entry] });
}

export function timelineHas({ status }: BaseContext, event: TimelineEntry["event"]): boolean {
  return status.timeline.some((entry) => entry.event === event);
}

/** Stays in the current stage. If the stage times out, `reason` is given as the cause. A verdict's message is kept. */
export function stay({ status }: BaseContext, reason: string | undefined): DrillStatus {
  return status.outcome ? status : { ...status, phase: "Running", message: reason };
}

/** Gives the drill its verdict, unless it has one already. */
export function conclude({ status }: BaseContext, { phase, outcome, message }: DrillVerdict): DrillStatus {
  return status.outcome ? status : { ...status, phase, outcome, message };
}

/** Whether the drill has decided how it ends, and is only cleaning up or watching the recovery. */
export function hasRunVerdict({ progress }: DrillContext): boolean {
  return "ending" in progress && progress.ending !== undefined;
}

export function refusedVerdict(refusals: readonly Refusal[]): DrillVerdict {
  return { phase: "Inconclusive", outcome: "Refused", message: `refused: ${joinRefusals(refusals)}` };
}

export function abortedVerdict(message: string): DrillVerdict {
  return { phase: "Inconclusive", outcome: "Aborted", message };
}

export function podRecord({ namespace, name, uid, workload }: Pod): MovedPod {
  return { namespace, name, uid, workload };
}

/** Notes that pods are about to be taken, unless some have been already. */
export function withDisruption(drill: DrillContext): DrillContext {
  return withStatus(drill, { disruptedAt: drill.status.disruptedAt ?? timestamp(drill.context.now()) });
}

export function secondsSince(time: string, { context }: BaseContext): number {
  return Math.round((context.now() - Date.parse(time)) / 100) / 10;
}

/** How long the current stage was allowed to take, in words. */
export function formatStageTimeout({ progress }: DrillContext): string {
  return formatDuration(Date.parse(progress.deadline) - Date.parse(progress.since));
}

export function inWords(seconds: number): string {
  return formatDuration(seconds * SECOND);
}
