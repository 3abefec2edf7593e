// What every trigger does with a revision: one Verification for it, and a stop for those of earlier ones.

import { millisecondsOf, type Instant } from "../../shared/base/time.ts";
import type { TriggerConfig } from "../../shared/config/capabilities.ts";
import type { RecordKey, Stored } from "../../shared/engine/ports.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import { isVerdict, type NewRun, type RunId, type Stop } from "../../shared/kinds/run.ts";
import { revisionOf, verificationKind } from "../../shared/kinds/verification/kind.ts";
import type { VerificationSpec } from "../../shared/kinds/verification/spec.ts";
import { triggerSpecOf } from "../../shared/kinds/verification/triggers.ts";
import { LATEST, type Latest } from "./records.ts";

interface SeenRevision {
  readonly key: RecordKey;
  /** It must have been read before the cluster was. It is written conditionally, so an older revision never wins. */
  readonly stored: Stored<Latest> | undefined;
  readonly identity: string;
  /** The run's id follows from the one before it, so that a revision which is rolled back to is verified again. */
  readonly idAfter: (previous: string) => RunId;
  readonly stop: Stop;
  /** Absent while the revision is still arriving. */
  readonly start?: (id: RunId, isFirst: boolean) => Promise<NewRun<VerificationSpec> | undefined>;
}

/** A revision whose run has been seen to exist costs no read and no write. */
export async function* verifyOnce(
  { key, stored, identity, idAfter, stop, start }: SeenRevision,
  context: Context,
): RunRequests<VerificationSpec> {
  const before = stored?.value;
  const isNew = before?.identity !== identity;
  const next: Latest = {
    identity,
    run: idAfter(before?.run ?? ""),
    started: false,
    superseded: before ? [...before.superseded, before.run] : [],
  };
  const latest = await confirmed(isNew ? next : before, context);
  const moved = isNew || latest.started !== before.started || latest.superseded.length !== before.superseded.length;
  if (moved && !(await context.records.put(LATEST, key, latest, { expected: stored?.revision }))) return;

  for (const id of latest.superseded) yield { action: "stop", id, stop };
  const run = latest.started ? undefined : await start?.(latest.run, latest.run === idAfter(""));
  if (run) yield { action: "start", run };
}

/** Records the start and the stops that have taken effect. Until they have, each evaluation requests them again. */
async function confirmed(latest: Latest, { runs }: Context): Promise<Latest> {
  const earlier = await Promise.all(latest.superseded.map((id) => runs.get(verificationKind, id)));
  return {
    ...latest,
    started: latest.started || (await runs.get(verificationKind, latest.run)) !== undefined,
    // One that has its verdict is left to finish, since the new revision may be its own rollback.
    superseded: earlier.flatMap((run) =>
      run && !run.stop && !run.status.ending && !isVerdict(run.status.phase) ? run.id : [],
    ),
  };
}

/** The fields that every triggered run has. */
export function triggeredRun(
  trigger: TriggerConfig,
  id: RunId,
  now: Instant,
): Omit<NewRun<VerificationSpec>, "startedBy"> {
  const spec = triggerSpecOf(trigger);
  return {
    id,
    spec,
    revision: revisionOf(spec),
    labels: trigger.labels,
    deadline: now + millisecondsOf(trigger.timeout),
  };
}
