import type { TriggerConfig } from "../../../shared/config/verification.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { cronOf } from "../../../shared/kinds/verification/configured.ts";
import { verificationKind } from "../../../shared/kinds/verification/kind.ts";
import type { VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import { MINUTE, timestamp } from "../../../shared/units/time.ts";
import { triggeredId, triggeredRun } from "./triggered-run.ts";

/** A lost tick does not cost the night's Verification, and a long outage does not move it into the day. */
const MAX_START_DELAY = 10 * MINUTE;
const PREFIX = "cron-";

/** Starts the Verification of the cron's latest time, unless an earlier one is still under way. */
export async function* onSchedule(
  trigger: TriggerConfig,
  cluster: string,
  { now, runs, log }: Context,
): AsyncIterable<RunRequest<VerificationSpec>> {
  const times = cronOf(trigger).nextRuns(MAX_START_DELAY / MINUTE, new Date(now() - MAX_START_DELAY));
  const due = times.findLast((time) => time.getTime() <= now());
  if (!due) return;
  const minute = timestamp(due.getTime()).slice(0, 16);
  const id = triggeredId(trigger, cluster, `${PREFIX}${minute.replace(/[-:]/g, "")}Z`);
  for await (const other of runs.live(verificationKind, cluster)) {
    const { name, occasion } = keyOf(other.id);
    if (name !== trigger.name || !occasion.startsWith(PREFIX)) continue;
    if (other.id !== id) log.info(`trigger "${name}" is due, but ${other.id} is still under way`, { cluster });
    return;
  }
  yield { action: "start", run: { ...triggeredRun(trigger, id, now()), startedBy: `the schedule for ${minute}Z` } };
}
