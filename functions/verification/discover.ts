import { digest } from "../../shared/base/digest.ts";
import { MINUTE, timestamp } from "../../shared/base/time.ts";
import type { TriggerConfig } from "../../shared/config/capabilities.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { readChanged } from "../../shared/controller/discovery.ts";
import type { Changed, ClusterTick } from "../../shared/engine/messages.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import { fetchRollback } from "../../shared/helm/rollback.ts";
import { keyOf, NONE, runId, type NewRun, type RunId } from "../../shared/kinds/run.ts";
import { verificationKind } from "../../shared/kinds/verification/kind.ts";
import {
  sourceTitle,
  triggerSourceOf,
  type NamedSource,
  type VerificationSpec,
} from "../../shared/kinds/verification/spec.ts";
import { cronOf } from "../../shared/kinds/verification/triggers.ts";
import { isPermanent } from "../../shared/kubernetes/errors.ts";
import { STAGES } from "../../shared/kubernetes/resources.ts";
import { fetchCurrentRevision, supersededBy, type CurrentRevision } from "./current-revision.ts";
import { resourceOf } from "./definition.ts";
import { LATEST } from "./records.ts";
import { onRollouts } from "./rollouts.ts";
import { triggeredRun, verifyOnce } from "./triggered.ts";

/**
 * A run may start this late. So one lost tick does not skip a nightly Verification, and a long outage does not move it
 * into the day.
 */
const MAX_START_DELAY = 10 * MINUTE;

/** Evaluates every trigger on a tick, and on a change only the triggers that it affects. */
export async function* discover(hint: ClusterTick | Changed, context: Context): RunRequests<VerificationSpec> {
  for (const trigger of clusterConfig(context.config, hint.cluster)?.verification?.triggers ?? []) {
    try {
      yield* evaluateTrigger(trigger, hint, context);
    } catch (error) {
      // One trigger that cannot work must not hide those that are listed after it.
      if (!isPermanent(error)) throw error;
      context.log.warn(`trigger "${trigger.name}" does not work: ${error.message}`, { cluster: hint.cluster });
    }
  }
}

async function* evaluateTrigger(
  trigger: TriggerConfig,
  hint: ClusterTick | Changed,
  context: Context,
): RunRequests<VerificationSpec> {
  if (trigger.workloads) {
    yield* onRollouts(trigger, hint, context);
    return;
  }
  const source = triggerSourceOf(trigger);
  if (!source) {
    if (hint.type === "tick") yield* onSchedule(trigger, hint.cluster, context);
    return;
  }
  if (hint.type === "changed") {
    if (!bearsOn(source, hint)) return;
    if (await isEarly(source, hint, context)) yield { action: "recheck" };
  }
  yield* onNewRevision(trigger, source, hint.cluster, context);
}

function bearsOn(source: NamedSource, { object: { kind, namespace, name } }: Changed): boolean {
  const named = source.kind === "Stage" ? name === source.name : name.startsWith(`sh.helm.release.v1.${source.name}.v`);
  return named && namespace === source.namespace && kind === resourceOf(source).kind;
}

/** Whether the change was announced before it was stored. Only a webhook is that early, and none is sent releases. */
async function isEarly(source: NamedSource, hint: Changed, context: Context): Promise<boolean> {
  if (!hint.before || source.kind === "Release") return false;
  const scope = { resource: STAGES, namespaces: [source.namespace] };
  return (await readChanged(context, await context.cluster(), scope, hint))?.early === true;
}

/** Starts one Verification for what a Stage or a release is at now, and stops those of what it was at before. */
async function* onNewRevision(
  trigger: TriggerConfig,
  source: NamedSource,
  cluster: string,
  context: Context,
): RunRequests<VerificationSpec> {
  // The record is read before the cluster and written conditionally, so an older revision never replaces a newer one.
  const key = { group: cluster, name: trigger.name };
  const stored = await context.records.get(LATEST, key);
  const seen = await fetchCurrentRevision(source, await context.cluster());
  if (!seen) return;

  const prefix = source.kind === "Release" ? `v${seen.args.revision}` : "freight";
  const idAfter = (previous: string): RunId =>
    triggeredId(trigger, cluster, `${prefix}-${digest([seen.identity, previous], 10)}`);
  const start = seen.ready ? (id: RunId) => runFor(trigger, id, seen, context) : undefined;
  yield* verifyOnce({ key, stored, identity: seen.identity, idAfter, stop: supersededBy(seen), start }, context);
}

async function runFor(
  trigger: TriggerConfig,
  id: RunId,
  seen: CurrentRevision,
  context: Context,
): Promise<NewRun<VerificationSpec>> {
  const { source, identity, args } = seen;
  const rollback =
    source.kind === "Release"
      ? await fetchRollback(await context.cluster(), {
          ...source,
          release: source.name,
          version: Number(args.revision),
        })
      : undefined;
  const run = triggeredRun(trigger, id, context.now());
  return {
    ...run,
    spec: { ...run.spec, trigger: { source, identity, args, rollback } },
    startedBy: sourceTitle(source),
    owner: { kind: source.kind, namespace: source.namespace, name: source.name },
    revision: args.revision,
  };
}

const PREFIX = "cron-";

/** Starts the Verification of the cron's latest time, unless an earlier one is still under way. */
async function* onSchedule(
  trigger: TriggerConfig,
  cluster: string,
  { now, runs, log }: Context,
): RunRequests<VerificationSpec> {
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

function triggeredId({ name }: TriggerConfig, cluster: string, occasion: string): RunId {
  return runId({ cluster, namespace: NONE, kind: verificationKind.name, name, occasion });
}
