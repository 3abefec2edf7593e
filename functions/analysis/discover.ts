import { isDeepStrictEqual } from "node:util";
import { SECOND, type Instant } from "../../shared/base/time.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { claim, claimantOf } from "../../shared/controller/claim.ts";
import { labelSelector, listServed, readChanged, skipAndLog } from "../../shared/controller/discovery.ts";
import { isOptedIn, stopIfOutOfScope } from "../../shared/controller/ownership.ts";
import type { Watch } from "../../shared/engine/definition.ts";
import type { Changed, ClusterTick } from "../../shared/engine/messages.ts";
import type { Context, RunRequest, RunRequests } from "../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { instanceLabels, type AnalysisSpec } from "../../shared/kinds/analysis-run/spec.ts";
import type { AnalysisStatus, Measurement } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, keyOf, NONE, type RunId, type Stop } from "../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject, ObjectReference } from "../../shared/kubernetes/cluster.ts";
import { ifServed } from "../../shared/kubernetes/errors.ts";
import { wouldChange } from "../../shared/kubernetes/patch.ts";
import { ANALYSIS_RUNS } from "../../shared/kubernetes/resources.ts";
import { labelledAnalysisRuns } from "./definition.ts";
import { isOwnerNotified, mayWrite } from "./mirror.ts";
import {
  deleteIfUnchanged,
  hasExpired,
  isOurs,
  readStatus,
  runFor,
  runIdOf,
  specOf,
  statusPatch,
  versionOf,
  type ObjectVersion,
} from "./object.ts";
import { ownedRunOf, reconcileRolloutRuns, type OwnedRun } from "./rollouts.ts";
import { stopIfLost } from "./standing.ts";

/** A mirror has most likely ended this long after its measurement. */
const MIRROR_TIME = SECOND;

/** Compares a cluster's labelled AnalysisRuns with our runs: one object on a change, and all of them on a tick. */
export async function* discover(hint: ClusterTick | Changed, context: Context): RunRequests<AnalysisSpec> {
  const settings = clusterConfig(context.config, hint.cluster);
  if (!settings) return;
  const scope = labelledAnalysisRuns(settings, context.config);
  const cluster = await context.cluster();
  yield* hint.type === "tick" ? resync(cluster, scope, context) : onChange(cluster, scope, hint, context);
}

async function* onChange(cluster: Cluster, scope: Watch, hint: Changed, context: Context): RunRequests<AnalysisSpec> {
  const readAt = context.now();
  const reading = await readChanged(context, cluster, scope, hint);
  if (!reading) return;
  if (reading.early) yield { action: "recheck" };
  const object = reading.object && (await adopt(reading.object, context)) ? reading.object : undefined;
  const request = object && (await syncObject(cluster, object, context, readAt));
  if (request) yield request;
  if (object && request?.action !== "start") return;
  // The object was deleted or recreated, so an earlier run of this name may have lost its object.
  const current = object && runIdOf(cluster.name, object);
  const { namespace = NONE, name } = hint.object;
  const namesakes = await context.runs.liveNamed({
    cluster: cluster.name,
    namespace,
    kind: analysisRunKind.name,
    name,
  });
  for (const { id } of namesakes) if (id !== current) yield* stopIfOrphan(cluster, id, context);
}

async function* resync(cluster: Cluster, scope: Watch, context: Context): RunRequests<AnalysisSpec> {
  const listedAt = context.now();
  const listed = new Set<string>();
  const owned: OwnedRun[] = [];
  const expired: ObjectVersion[] = [];
  const refused = new Set<string>();
  const selection = { labelSelector: labelSelector(scope.labels), refused };
  for await (const object of listServed(context, cluster, scope, selection)) {
    if (!(await adopt(object, context).catch(skipAndLog(context)))) continue;
    listed.add(runIdOf(cluster.name, object));
    const request = await syncObject(cluster, object, context, listedAt).catch(skipAndLog(context));
    if (request) yield request;
    // An object stays until its verdict has been passed on.
    if (request && isVerdict(readStatus(object).phase)) continue;
    if (hasExpired(object, context.now())) expired.push(versionOf(object));
    else owned.push(...ownedRunOf(cluster.name, object));
  }
  if (refused.has("*")) return;
  for await (const { id, createdAt } of context.runs.live(analysisRunKind, cluster.name)) {
    // A run that began after the list did is left to the next resync.
    if (listed.has(id) || refused.has(keyOf(id).namespace) || createdAt > listedAt) continue;
    yield* stopIfOrphan(cluster, id, context);
  }
  // Deletions come last, so that one which is forbidden cannot delay a new run.
  yield* reconcileRolloutRuns(cluster, owned, context);
  for (const version of expired) await deleteIfUnchanged(cluster, version).catch(skipAndLog(context));
}

/** Whether the object is ours. One without a verdict is claimed before anything is measured for it. */
async function adopt(object: KubernetesObject, context: Context): Promise<boolean> {
  if (isVerdict(readStatus(object).phase)) return isOurs(object, await claimantOf(context));
  return isOptedIn(object, instanceLabels(context.config)) && claim(context, ANALYSIS_RUNS, object);
}

/**
 * Returns the request that brings an object and its run into agreement, or nothing if they already agree. The object
 * was read no earlier than `readAt`.
 */
async function syncObject(
  cluster: Cluster,
  object: KubernetesObject,
  context: Context,
  readAt: Instant,
): Promise<RunRequest<AnalysisSpec> | undefined> {
  const ended = isVerdict(readStatus(object).phase);
  if (ended && isOwnerNotified(object)) return undefined;
  const id = runIdOf(cluster.name, object);
  const run = await context.runs.get(analysisRunKind, id);
  // A verdict that we have no run for is Argo's own, or older than our history. It is not measured again.
  if (!run) return ended ? undefined : { action: "start", run: runFor(cluster.name, object, context.now()) };

  if (!isVerdict(run.status.phase) && !isDeepStrictEqual(specOf(object), run.spec)) {
    // A list may be older than the run, and an old spec could take back a `terminate`.
    const latest = await cluster.get(ANALYSIS_RUNS, object.metadata);
    if (latest?.metadata.uid === object.metadata.uid) return { action: "updateSpec", id, spec: specOf(latest) };
  }
  if (isBeingMeasured(run.status, readAt)) return undefined;
  const behind = mayWrite(run.status, object) && wouldChange(object, statusPatch(run.status, object));
  return behind || !isOwnerNotified(object) ? { action: "poke", id } : undefined;
}

/** Whether the run has measured since its object was read. Its own mirror is then newer than what was read. */
function isBeingMeasured({ phase, metricResults = [] }: AnalysisStatus, since: Instant): boolean {
  const isNew = ({ finishedAt = "" }: Measurement): boolean => Date.parse(finishedAt) > since - MIRROR_TIME;
  return !isVerdict(phase) && metricResults.some(({ measurements }) => measurements.slice(-1).some(isNew));
}

/** Stops the run if its object is gone or is no longer ours. */
async function* stopIfOrphan(cluster: Cluster, id: RunId, context: Context): RunRequests<never> {
  const run = await context.runs.get(analysisRunKind, id);
  if (!run?.source || run.stop) return;
  // The object is read again because it may be newer than the list that lacked it.
  const stop = await fetchOrphanStop(cluster, run.source, context).catch(skipAndLog(context));
  if (stop) yield { action: "stop", id, stop };
}

async function fetchOrphanStop(cluster: Cluster, source: ObjectReference, context: Context): Promise<Stop | undefined> {
  return (
    stopIfOutOfScope(context.config, cluster.name, source) ??
    stopIfLost(source, await ifServed(cluster.get(ANALYSIS_RUNS, source)), context)
  );
}
