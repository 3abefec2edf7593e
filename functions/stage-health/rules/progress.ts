import type { RunEvent, Step } from "../../../shared/engine/reconciler.ts";
import type { Verdict } from "../../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../../shared/kinds/stage-health/kind.ts";
import { stateOf, type Judgement, type StageHealthStatus } from "../../../shared/kinds/stage-health/status.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import { MINUTE, SECOND, timestamp, type Instant } from "../../../shared/units/time.ts";
import type { Subject } from "./subject.ts";

const HISTORY_LENGTH = 10;
const SHORTEST_PAUSE = 2 * SECOND;
/** A wait has no resync behind it, and a pipeline is held up by it. */
const LONGEST_PAUSE_OF_WAIT = 10 * SECOND;
/** From here on a followed Stage is left to the resync, which costs no write. */
const LEFT_TO_RESYNC_AFTER = 5 * MINUTE;

type Progress = Pick<StageHealthRun, "spec" | "status" | "createdAt">;

/** What a run does with a new judgement. */
export function progress(run: Progress, subject: Subject, judgement: Judgement, now: Instant): Step<StageHealthStatus> {
  const status = remember(run.status, judgement, now);
  const state = stateOf(judgement);
  const lasted = now - Date.parse(status.since);
  const pause = Math.max(SHORTEST_PAUSE, Math.round(lasted / 3));

  if (run.spec.follow) {
    const unsettled = (state === "Unknown" || state === "Progressing") && lasted < LEFT_TO_RESYNC_AFTER;
    const events = status.history === run.status.history ? [] : [changeEvent(run.status, judgement)];
    return { status, events, wakeAt: unsettled ? now + pause : undefined };
  }

  const { wait } = run.spec;
  const hopeless = subject.standing.is === "without-health" && subject.standing.final;
  const ended = { ...status, phase: verdictOf(judgement) };
  if (wait === undefined || state === "Healthy" || hopeless) return { status: ended };
  const deadline = run.createdAt + millisecondsOf(wait);
  if (now >= deadline) return { status: { ...ended, message: `${judgement.message} (after waiting ${wait})` } };
  return { status, wakeAt: Math.min(deadline, now + Math.min(pause, LONGEST_PAUSE_OF_WAIT)) };
}

function verdictOf({ health }: Judgement): Verdict {
  if (health?.status === "Healthy") return "Successful";
  return health?.status === "Unhealthy" ? "Failed" : "Inconclusive";
}

/** A change is one of state or of Freight. Other wording, or another issue, is none. */
function remember(
  before: StageHealthStatus,
  judgement: Judgement,
  now: Instant,
): StageHealthStatus & { since: string } {
  const at = timestamp(now);
  const state = stateOf(judgement);
  // A Stage that cannot be read for a while has not lost its Freight.
  const freight = judgement.freight ?? (judgement.reason === "Unknown" ? before.freight : undefined);
  const sameFreight = freight?.id === before.freight?.id;
  const since = sameFreight && stateOf(before) === state ? before.since : undefined;
  const change = { at, status: state, freight: freight?.names.join(" + "), message: judgement.message };
  return {
    phase: "Running",
    ...judgement,
    freight,
    since: since ?? at,
    firstHealthyAt: (sameFreight ? before.firstHealthyAt : undefined) ?? (state === "Healthy" ? at : undefined),
    history: since === undefined ? [change, ...(before.history ?? [])].slice(0, HISTORY_LENGTH) : before.history,
  };
}

function changeEvent(before: StageHealthStatus, judgement: Judgement): RunEvent {
  const { message, reason, freight, health } = judgement;
  const previous = before.since === undefined ? undefined : stateOf(before);
  const state = stateOf(judgement);
  return {
    type: state,
    message,
    data: { health: state, previous, reason, freight, issues: health?.issues?.slice(0, 5) },
  };
}
