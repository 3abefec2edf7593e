import { isClusterError } from "../../../shared/cluster/cluster.ts";
import { messageOf } from "../../../shared/errors.ts";
import { isObject } from "../../../shared/json.ts";
import type { DrillStatus, DrillVerdict } from "../../../shared/kinds/drill.ts";
import { stoppedStatus } from "../../../shared/kinds/run.ts";
import { truncate } from "../../../shared/text.ts";
import { formatDuration } from "../../../shared/units/duration.ts";
import { abort, calledOff, conclude, refuse, UNDO_LASTS, wait } from "./moves.ts";
import { LAST_LOOK, notRecovered } from "./recover.ts";
import type { Turn } from "./turn.ts";

/** Whether the drill has yet to decide how it ends. */
export function isUndecided({ progress }: Turn): boolean {
  return !("ending" in progress && progress.ending);
}

/** Whether the machine still runs, so that the drill can be undone. */
export function isUndoable(turn: Turn): boolean {
  return isUndecided(turn) && turn.progress.stage !== "recovering" && turn.progress.stage !== "confirming";
}

/** A stop or a deadline, neither of which needs the cluster to be heeded. */
export function interruption(turn: Turn): DrillVerdict | undefined {
  const { run, progress, status, context, victim } = turn;
  if (!isUndecided(turn)) return undefined;
  if (run.stop) return { ...stoppedStatus(run.stop), outcome: "Aborted" };
  // A recovery gets a last look at its deadline.
  if (progress.stage === "recovering" || context.now() < Date.parse(progress.deadline)) return undefined;
  const allowed = formatDuration(Date.parse(progress.deadline) - Date.parse(progress.since));
  const cause = status.message ? `: ${status.message}` : "";
  return progress.stage === "draining"
    ? {
        phase: "Failed",
        outcome: "Aborted",
        message: `node ${victim.node.name} was not drained within ${allowed}${cause}`,
      }
    : calledOff(`the stage "${progress.stage}" did not end within ${allowed}${cause}`);
}

/** Harm that was there before the drill only refuses it. Harm during it also pauses chaos. */
export function afterGuardFailure(turn: Turn, { phase, message }: Pick<DrillVerdict, "phase" | "message">): DrillStatus {
  if (turn.progress.stage === "guarding") return refuse(turn, [{ check: "guard", message }]);
  return abort(turn, { phase, outcome: "Aborted", message, pauses: phase === "Failed" });
}

/** The engine would give up on steps that keep throwing, and leave a node cordoned. So an error is a state of the drill. */
export function afterError(turn: Turn, error: unknown): DrillStatus {
  const { progress, context } = turn;
  const message = errorText(error);
  context.log.warn("a drill met an error", { stage: progress.stage, error: message });
  const lateness = context.now() - Date.parse(progress.deadline);
  if (isLasting(error) && isUndoable(turn)) return abort(turn, { phase: "Error", outcome: "Aborted", message });
  if (progress.stage === "recovering" && lateness >= LAST_LOOK)
    return notRecovered({ ...turn, progress }, "Error", message);
  const isCleaningUp = progress.stage === "settling" || progress.stage === "releasing";
  if (!isCleaningUp || context.now() < Date.parse(progress.since) + UNDO_LASTS)
    return wait(turn, `trying again: ${message}`);
  const left = `gave up cleaning up, so the lock and the cordon may be left: ${message}`;
  return { ...conclude(turn, { phase: "Error", outcome: "Aborted", message: left }), progress: undefined };
}

export function errorText(error: unknown): string {
  return truncate(messageOf(error), 1000);
}

/** A refusal that the next try would meet again. */
export function isLasting(error: unknown): boolean {
  const fromAws = isObject(error) && isObject(error.$metadata) && error.$metadata.httpStatusCode === 403;
  return fromAws || isClusterError(error, "Forbidden", "Invalid", "NotConfigured", "NotServed");
}
