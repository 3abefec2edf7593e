import type { TriggerConfig } from "../../../shared/config/verification.ts";
import { digest } from "../../../shared/digest.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import type { RunId } from "../../../shared/kinds/run-id.ts";
import { isVerdict, type NewRun } from "../../../shared/kinds/run.ts";
import { verificationKind } from "../../../shared/kinds/verification/kind.ts";
import type { VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import { sourceTitle, type TriggerSource } from "../../../shared/kinds/verification/trigger.ts";
import { LATEST, type Latest } from "./latest.ts";
import { fetchCurrentRevision, supersededBy, type CurrentRevision } from "./sightings.ts";
import { triggeredId, triggeredRun } from "./triggered-run.ts";

/** Starts one Verification for what a Stage or a release is at now, and stops those of what it was at before. */
export async function* onNewRevision(
  trigger: TriggerConfig,
  source: TriggerSource,
  cluster: string,
  context: Context,
): AsyncIterable<RunRequest<VerificationSpec>> {
  // The record is read before the cluster and written on a condition, so a stale sighting never replaces a newer one.
  const key = { group: cluster, name: trigger.name };
  const stored = await context.records.get(LATEST, key);
  const seen = await fetchCurrentRevision(source, await context.cluster());
  if (!seen) return;

  const before = stored?.value;
  const isNew = before?.identity !== seen.identity;
  const latest = await confirmed(before && !isNew ? before : nextRecord(before, seen, trigger, cluster), context);
  const moved = isNew || latest.started !== before.started || latest.superseded.length !== before.superseded.length;
  if (moved && !(await context.records.put(LATEST, key, latest, { expected: stored?.revision }))) return;

  for (const id of latest.superseded) yield { action: "stop", id, stop: supersededBy(seen) };
  if (!latest.started && seen.ready) yield { action: "start", run: runFor(trigger, latest.run, seen, context) };
}

/** The id follows from the one before it, so that Freight which is rolled back to is verified again. */
function nextRecord(before: Latest | undefined, seen: CurrentRevision, trigger: TriggerConfig, cluster: string): Latest {
  const prefix = seen.source.kind === "Release" ? `v${seen.args.revision}` : "freight";
  return {
    identity: seen.identity,
    run: triggeredId(trigger, cluster, `${prefix}-${digest([seen.identity, before?.run ?? ""], 10)}`),
    started: false,
    superseded: before ? [...before.superseded, before.run] : [],
  };
}

/** Takes note of the start and the stops that have happened. Until then, every look asks for them again. */
async function confirmed(latest: Latest, { runs }: Context): Promise<Latest> {
  const earlier = await Promise.all(latest.superseded.map((id) => runs.get(verificationKind, id)));
  return {
    ...latest,
    started: latest.started || (await runs.get(verificationKind, latest.run)) !== undefined,
    superseded: earlier.flatMap((run) => (run && !run.stop && !isVerdict(run.status.phase) ? run.id : [])),
  };
}

function runFor(trigger: TriggerConfig, id: RunId, seen: CurrentRevision, { now }: Context): NewRun<VerificationSpec> {
  const { source, identity, args } = seen;
  const run = triggeredRun(trigger, id, now());
  return {
    ...run,
    spec: { ...run.spec, trigger: { source, identity, args } },
    startedBy: sourceTitle(source),
    owner: { kind: source.kind, namespace: source.namespace, name: source.name },
    revision: args.revision,
  };
}
