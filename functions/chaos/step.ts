import { digest } from "../../shared/digest.ts";
import type { Context, RunEvent, Step } from "../../shared/engine/reconciler.ts";
import type { Drill, DrillStatus, TimelineEntry } from "../../shared/kinds/drill.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { stoppedStatus } from "../../shared/kinds/run.ts";
import { once } from "../../shared/once.ts";
import { MINUTE, SECOND, type Instant } from "../../shared/units/time.ts";
import { runGuards } from "./guard.ts";
import type { ConnectAws } from "./pools/aws.ts";
import { chaosOf, connectChaosCluster } from "./site.ts";
import { choose } from "./stages/choose.ts";
import {
  afterError,
  afterGuardFailure,
  errorText,
  interruption,
  isLasting,
  isUndecided,
  isUndoable,
} from "./stages/interruptions.ts";
import { abort, conclude, recorded, wait } from "./stages/moves.ts";
import { work } from "./stages/stages.ts";
import { objection, type Look, type Turn } from "./stages/turn.ts";

/** How long the first checks are tried for, if they meet errors. Nothing has been touched, so giving up is safe. */
const CHOOSING_LASTS = MINUTE;
const PUBLISHED: readonly TimelineEntry["event"][] = ["Cordoned", "Removed", "Recovered", "Aborted", "Paused"];

type Move = Pick<Step<DrillStatus>, "status" | "start">;

/** Takes a drill one stage on, at most. */
export async function step(run: Drill, context: Context, aws: ConnectAws): Promise<Step<DrillStatus>> {
  const { cluster } = keyOf(run.id);
  const look: Look = {
    run,
    status: run.status,
    context,
    chaos: chaosOf(context.config, cluster),
    // A stack and a `serve` with the same configuration would start runs of the same id.
    holder: `${run.id}#${digest([context.config.instanceId, run.createdAt], 6)}`,
    target: once(() => connectChaosCluster(cluster, context, aws)),
  };
  const { victim, progress } = run.status;
  const move = victim && progress ? await goOn({ ...look, victim, progress }) : { status: await begin(look) };
  return { ...move, wakeAt: nextWake(run, move.status, context.now()), events: eventsOf(run.status, move.status) };
}

async function begin(look: Look): Promise<DrillStatus> {
  const { run, context } = look;
  if (run.endedAt !== undefined) return run.status;
  if (run.stop) return conclude(look, { ...stoppedStatus(run.stop), outcome: "Aborted" });
  try {
    return await choose(look);
  } catch (error) {
    if (!isLasting(error) && context.now() < run.createdAt + CHOOSING_LASTS)
      return wait(look, `trying again: ${errorText(error)}`);
    return conclude(look, {
      phase: "Error",
      outcome: "Refused",
      message: `the checks could not be made: ${errorText(error)}`,
    });
  }
}

async function goOn(first: Turn): Promise<Move> {
  const interrupted = interruption(first);
  if (interrupted) return { status: abort(first, interrupted) };
  const isLocked = first.progress.stage !== "locking";
  try {
    const guarded = isLocked && isUndecided(first) ? await runGuards(first) : {};
    if ("failure" in guarded) return { status: afterGuardFailure(first, guarded.failure) };
    const objected = isLocked && isUndoable(first) ? await objection(first) : undefined;
    if (objected) return { status: abort(first, objected) };

    // The guards go on even while the stage's own work keeps failing.
    const turn = recorded(first, { guard: guarded.guard ?? first.status.guard });
    return { status: await work(turn).catch((error: unknown) => afterError(turn, error)), start: guarded.start };
  } catch (error) {
    return { status: afterError(first, error) };
  }
}

/** A new stage is begun at once. Within one, looks get rarer, but stay frequent while a pause can still undo the drill. */
function nextWake({ status: before }: Drill, { progress, outcome }: DrillStatus, now: Instant): Instant | undefined {
  if (!progress) return outcome ? undefined : now + 5 * SECOND;
  if (progress.stage !== before.progress?.stage) return now;
  const longest = progress.stage === "releasing" ? MINUTE : progress.stage === "recovering" ? 15 * SECOND : 5 * SECOND;
  const next = now + Math.min(Math.max(Math.round((now - Date.parse(progress.since)) / 5), SECOND), longest);
  const deadline = Date.parse(progress.deadline);
  return deadline > now ? Math.min(next, deadline) : next;
}

function eventsOf(before: DrillStatus, { timeline, victim, drainSeconds, recoverySeconds }: DrillStatus): RunEvent[] {
  const data = { node: victim?.node.name, machine: victim?.machine.name, drainSeconds, recoverySeconds };
  return timeline
    .slice(before.timeline.length)
    .filter(({ event }) => PUBLISHED.includes(event))
    .map(({ event, message }) => ({ type: event, message, data }));
}
