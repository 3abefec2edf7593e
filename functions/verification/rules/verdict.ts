import type { Step } from "../../../shared/engine/reconciler.ts";
import { isVerdict, stoppedStatus, worse, type Stop } from "../../../shared/kinds/run.ts";
import type { PendingVerdict, StepStatus, VerificationStatus } from "../../../shared/kinds/verification/status.ts";
import { counted, truncate } from "../../../shared/text.ts";
import { MINUTE, timestamp, type Instant } from "../../../shared/units/time.ts";

/** A pipeline that goes on while a node is still cordoned is bad, but so is a rollback that waits for a slow Pod. */
const CLEANUP_TIMEOUT = 2 * MINUTE;

export function running(steps: readonly StepStatus[]): VerificationStatus {
  return { phase: "Running", message: `waiting for ${runningNames(steps)}`, steps };
}

/** A stop, with the steps that it cuts short. */
export function stoppedDuring(stop: Stop, steps: readonly StepStatus[]): PendingVerdict {
  const { phase, message } = stoppedStatus(stop);
  const names = runningNames(steps);
  return { phase, message: names === "" ? message : `${message}, while waiting for ${names}` };
}

function runningNames(steps: readonly StepStatus[]): string {
  return truncate(steps.flatMap(({ name, phase }) => (phase === "Running" ? `"${name}"` : [])).join(", "), 300);
}

export function passed(steps: readonly StepStatus[]): VerificationStatus {
  if (steps.length === 0 || steps.some(({ phase }) => phase !== "Successful"))
    return { phase: "Error", message: "not every step ran", steps };
  return { phase: "Successful", message: `${counted(steps.length, "step")} passed`, steps };
}

/** The worst of the steps that have ended without passing. */
export function failureOf(steps: readonly StepStatus[]): PendingVerdict | undefined {
  const [first, ...others] = steps.flatMap(({ name, phase, message = "" }) =>
    isVerdict(phase) && phase !== "Successful" ? { phase, message: `step "${name}" ${VERBS[phase]}: ${message}` } : [],
  );
  return first && others.reduce<PendingVerdict>(worseVerdict, first);
}

const VERBS = { Failed: "failed", Error: "ended in an error", Inconclusive: "was inconclusive" } as const;

/** Stops the steps that are running and skips the rest. The verdict comes once they have cleaned up. */
export function windDown(
  before: VerificationStatus,
  seen: readonly StepStatus[],
  cause: PendingVerdict,
  now: Instant,
): Step<VerificationStatus> {
  const steps = seen.map((step): StepStatus => (step.phase === "Pending" ? { ...step, phase: "Skipped" } : step));
  const busy = steps.flatMap(({ phase, run }) => (phase === "Running" && run ? run : []));
  const { phase, message } = worseVerdict(cause, failureOf(steps) ?? cause);
  const since = before.ending?.since ?? timestamp(now);
  const until = Date.parse(since) + CLEANUP_TIMEOUT;
  if (busy.length === 0 || now >= until)
    return { status: { phase, message, steps: steps.map((step) => markUnfinished(step, now)) } };

  const stop: Stop = { cause: "parent", message: `stopped with its Verification: ${truncate(message, 200)}` };
  return {
    status: { phase: "Running", message: `cleaning up: ${message}`, steps, ending: { phase, message, since } },
    stop: before.ending ? [] : busy.map((id) => ({ id, stop })),
    wakeAt: until,
  };
}

/** Among equals the first stands, so a step that was stopped is never named in place of what stopped it. */
function worseVerdict(first: PendingVerdict, next: PendingVerdict): PendingVerdict {
  return worse(first.phase, next.phase) === first.phase ? first : next;
}

function markUnfinished(step: StepStatus, now: Instant): StepStatus {
  if (step.phase !== "Running") return step;
  return { ...step, phase: "Inconclusive", message: "stopped, and still cleaning up", finishedAt: timestamp(now) };
}
