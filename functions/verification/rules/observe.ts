import type { DrillStatus } from "../../../shared/kinds/drill.ts";
import { isPodOrJob, type HelmTestStatus } from "../../../shared/kinds/helm-test/status.ts";
import { isVerdict, type Run } from "../../../shared/kinds/run.ts";
import type { StepType } from "../../../shared/kinds/verification/spec.ts";
import type { PendingVerdict, StepStatus } from "../../../shared/kinds/verification/status.ts";
import { truncate } from "../../../shared/text.ts";
import { MINUTE, timestamp, type Instant } from "../../../shared/units/time.ts";

/** For a child to come into being, and to clean up after its deadline. Past it, nothing is running that child. */
const GRACE = 10 * MINUTE;
const MAX_MESSAGE_CHARS = 600;

/** A running step after a look at its child. Only a child's own pass can make it pass. */
export function withChildStatus(step: StepStatus, child: Run | undefined, now: Instant): StepStatus {
  const ending = child ? endingOf(step.type, child, now) : missing(step, now);
  if (!ending) return step;
  return { ...step, ...ending, message: oneLine(ending.message), finishedAt: timestamp(child?.endedAt ?? now) };
}

export function oneLine(message: string): string {
  return truncate(message.replace(/\s+/g, " ").trim(), MAX_MESSAGE_CHARS);
}

function missing({ startedAt = "", run }: StepStatus, now: Instant): PendingVerdict | undefined {
  return now < Date.parse(startedAt) + GRACE ? undefined : { phase: "Error", message: `its run ${run} is missing` };
}

function endingOf(type: StepType, { status, deadline = Infinity }: Run, now: Instant): PendingVerdict | undefined {
  const { phase, message = phase } = status;
  if (!isVerdict(phase))
    return now < deadline + GRACE ? undefined : { phase: "Inconclusive", message: "its run did not end in time" };
  if (phase !== "Successful") return { phase, message };
  // A step's type decides the kind that its run was read as.
  if (type === "helmTest") return emptyTest(status) ?? { phase, message };
  if (type === "chaos" && (status as DrillStatus).outcome !== "Recovered")
    return { phase: "Inconclusive", message: `no node was removed: ${message}` };
  return { phase, message };
}

/** `helm test` passes in each of these cases, and none of them shows that the release is good. */
function emptyTest({ hooks = [], release }: HelmTestStatus): PendingVerdict | undefined {
  if (release && release.status !== "deployed")
    return { phase: "Failed", message: `revision ${release.version} is ${release.status}, not deployed` };
  if (hooks.some(isPodOrJob)) return undefined;
  const cause = hooks.length === 0 ? "no test hook ran" : "no test hook is a Pod or a Job";
  return { phase: "Inconclusive", message: `${cause}, so nothing was tested` };
}
