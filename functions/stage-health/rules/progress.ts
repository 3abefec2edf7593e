import type { RunEvent, Step } from "../../../shared/engine/reconciler.ts";
import type { Verdict } from "../../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../../shared/kinds/stage-health/kind.ts";
import { stateOf, type HealthAssessment, type StageHealthStatus } from "../../../shared/kinds/stage-health/status.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import { MINUTE, SECOND, timestamp, type Instant } from "../../../shared/units/time.ts";
import type { HealthTarget } from "./subject.ts";

const HISTORY_LENGTH = 10;
const MIN_POLL = 2 * SECOND;
/** A wait has no resync behind it, and a pipeline is held up by it. */
const MAX_WAIT_POLL = 10 * SECOND;
/** From here on a followed Stage is left to the resync, which costs no write. */
const LEFT_TO_RESYNC_AFTER = 5 * MINUTE;

type HealthRunState = Pick<StageHealthRun, "spec" | "status" | "createdAt">;

/** What a run does with a new judgement. */
export function nextStep(run: HealthRunState, target: HealthTarget, assessment: HealthAssessment, now: Instant): Step<StageHealthStatus> {
  const status = withHistory(run.status, assessment, now);
  const state = stateOf(assessment);
  const lasted = now - Date.parse(status.since);
  const pause = Math.max(MIN_POLL, Math.round(lasted / 3));

  if (run.spec.follow) {
    const unsettled = (state === "Unknown" || state === "Progressing") && lasted < LEFT_TO_RESYNC_AFTER;
    const events = status.history === run.status.history ? [] : [changeEvent(run.status, assessment)];
    return { status, events, wakeAt: unsettled ? now + pause : undefined };
  }

  const { wait } = run.spec;
  const hopeless = target.state.is === "without-health" && target.state.final;
  const ended = { ...status, phase: verdictOf(assessment) };
  if (wait === undefined || state === "Healthy" || hopeless) return { status: ended };
  const deadline = run.createdAt + millisecondsOf(wait);
  if (now >= deadline) return { status: { ...ended, message: `${assessment.message} (after waiting ${wait})` } };
  return { status, wakeAt: Math.min(deadline, now + Math.min(pause, MAX_WAIT_POLL)) };
}

function verdictOf({ health }: HealthAssessment): Verdict {
  if (health?.status === "Healthy") return "Successful";
  return health?.status === "Unhealthy" ? "Failed" : "Inconclusive";
}

/** A change is one of state or of Freight. Other wording, or another issue, is none. */
function withHistory(
  before: StageHealthStatus,
  assessment: HealthAssessment,
  now: Instant,
): StageHealthStatus & { since: string } {
  const at = timestamp(now);
  const state = stateOf(assessment);
  // A Stage that cannot be read for a while has not lost its Freight.
  const freight = assessment.freight ?? (assessment.reason === "Unknown" ? before.freight : undefined);
  const sameFreight = freight?.id === before.freight?.id;
  const since = sameFreight && stateOf(before) === state ? before.since : undefined;
  const change = { at, status: state, freight: freight?.names.join(" + "), message: assessment.message };
  return {
    phase: "Running",
    ...assessment,
    freight,
    since: since ?? at,
    firstHealthyAt: (sameFreight ? before.firstHealthyAt : undefined) ?? (state === "Healthy" ? at : undefined),
    history: since === undefined ? [change, ...(before.history ?? [])].slice(0, HISTORY_LENGTH) : before.history,
  };
}

function changeEvent(before: StageHealthStatus, assessment: HealthAssessment): RunEvent {
  const { message, reason, freight, health } = assessment;
  const previous = before.since === undefined ? undefined : stateOf(before);
  const state = stateOf(assessment);
  return {
    type: state,
    message,
    data: { health: state, previous, reason, freight, issues: health?.issues?.slice(0, 5) },
  };
}
