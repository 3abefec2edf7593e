import { nextPoll, type PollLimits } from "../../../shared/base/retry.ts";
import { millisecondsOf, MINUTE, SECOND, timestamp, type Instant } from "../../../shared/base/time.ts";
import type { RunEvent, Step } from "../../../shared/engine/reconciler.ts";
import type { Verdict } from "../../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../../shared/kinds/stage-health/kind.ts";
import { stateOf, type HealthAssessment, type StageHealthStatus } from "../../../shared/kinds/stage-health/status.ts";
import type { HealthTarget } from "./target.ts";

const HISTORY_LENGTH = 10;
const FOLLOWER_POLL: PollLimits = { minMs: 2 * SECOND, maxMs: Infinity };
/** A wait polls more often than a follower, because a pipeline is blocked on it and the resync does not cover it. */
const WAIT_POLL: PollLimits = { minMs: 2 * SECOND, maxMs: 10 * SECOND };

/** After this long a followed Stage is no longer polled. The resync takes over, which costs no write. */
const LEFT_TO_RESYNC_AFTER = 5 * MINUTE;

type HealthRunState = Pick<StageHealthRun, "spec" | "status" | "createdAt">;

/** Turns a new assessment into the run's next status, wake and events. */
export function nextStep(
  run: HealthRunState,
  target: HealthTarget,
  assessment: HealthAssessment,
  now: Instant,
): Step<StageHealthStatus> {
  const status = withHistory(run.status, assessment, now);
  const state = stateOf(assessment);
  const since = Date.parse(status.since);

  if (run.spec.follow) {
    const unsettled = (state === "Unknown" || state === "Progressing") && now - since < LEFT_TO_RESYNC_AFTER;
    const events = status.history === run.status.history ? [] : [changeEvent(run.status, assessment)];
    return { status, events, wakeAt: unsettled ? nextPoll(FOLLOWER_POLL, since, now) : undefined };
  }

  const { wait } = run.spec;
  const hopeless = target.state.is === "without-health" && target.state.final;
  // A revision that was superseded before the wait began may be one that a rollback is about to bring back.
  const superseded = Date.parse(assessment.supersededAt ?? "") + SECOND > run.createdAt;
  const ended = { ...status, phase: verdictOf(assessment) };
  if (wait === undefined || state === "Healthy" || hopeless || superseded) return { status: ended };
  const deadline = run.createdAt + millisecondsOf(wait);
  if (now >= deadline) return { status: { ...ended, message: `${assessment.message} (after waiting ${wait})` } };
  return { status, wakeAt: nextPoll(WAIT_POLL, since, now, deadline) };
}

function verdictOf({ health }: HealthAssessment): Verdict {
  if (health?.status === "Healthy") return "Successful";
  return health?.status === "Unhealthy" ? "Failed" : "Inconclusive";
}

/** Adds an entry to the history when the state or the Freight changes. A change of wording alone adds none. */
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
    state,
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
