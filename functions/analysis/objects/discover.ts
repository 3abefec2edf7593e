import { isDeepStrictEqual } from "node:util";
import { wouldChange } from "../../../shared/cluster/amend.ts";
import type { Cluster, KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { labelSelector, listServed, skipAndLog, readChanged } from "../../../shared/cluster/discover.ts";
import { ANALYSIS_RUNS } from "../../../shared/cluster/resources.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import type { Watch } from "../../../shared/definition.ts";
import type { Changed, ClusterTick } from "../../../shared/engine/messages.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import type { AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { runFor, runIdOf, specOf } from "./adopt.ts";
import { isOwnerNotified } from "./announce.ts";
import { stopOrphans } from "./abandoned.ts";
import { readStatus, statusPatch } from "./object-status.ts";
import { isOurs, labelledAnalysisRuns } from "./ours.ts";
import { hasExpired, deleteIfUnchanged, versionOf, type ObjectVersion } from "./remove.ts";
import { ownedRunOf, reconcileRolloutRuns, type OwnedRun } from "./rollouts.ts";

type Wishes = AsyncIterable<RunRequest<AnalysisSpec>>;

/** Compares a cluster's labelled AnalysisRuns with our runs: one object on a change, and all of them on a tick. */
export async function* discover(hint: ClusterTick | Changed, context: Context): Wishes {
  const settings = clusterConfig(context.config, hint.cluster);
  if (!settings) return;
  const scope = labelledAnalysisRuns(settings, context.config);
  const cluster = await context.cluster();
  yield* hint.type === "tick" ? resync(cluster, scope, context) : onChange(cluster, scope, hint, context);
}

async function* onChange(cluster: Cluster, scope: Watch, hint: Changed, context: Context): Wishes {
  const reading = await readChanged(context, cluster, scope, hint);
  if (!reading) return;
  if (reading.early) yield { action: "recheck" };
  const object = reading.object && isOurs(reading.object, context.config) ? reading.object : undefined;
  const request = object && (await syncObject(cluster, object, context));
  if (request) yield request;
  if (object && request?.action !== "start") return;
  // The object is gone or is new, so a run of this name may have lost its own.
  const current = object && runIdOf(cluster.name, object);
  yield* stopOrphans(cluster, context, (id) => {
    const { namespace, name } = keyOf(id);
    return id !== current && namespace === hint.object.namespace && name === hint.object.name;
  });
}

async function* resync(cluster: Cluster, scope: Watch, context: Context): Wishes {
  const listed = new Set<string>();
  const owned: OwnedRun[] = [];
  const expired: ObjectVersion[] = [];
  const refused = new Set<string>();
  const selection = { labelSelector: labelSelector(scope.labels), refused };
  for await (const object of listServed(context, cluster, scope, selection)) {
    if (!isOurs(object, context.config)) continue;
    listed.add(runIdOf(cluster.name, object));
    const request = await syncObject(cluster, object, context).catch(skipAndLog(context));
    if (request) yield request;
    // An object stays until its verdict has been passed on.
    if (request && isVerdict(readStatus(object).phase)) continue;
    if (hasExpired(object, context.now())) expired.push(versionOf(object));
    else owned.push(...ownedRunOf(cluster.name, object));
  }
  if (refused.has("*")) return;
  yield* stopOrphans(cluster, context, (id) => !listed.has(id) && !refused.has(keyOf(id).namespace));
  // Tidying comes last, so that a refusal to delete cannot keep a new run waiting.
  yield* reconcileRolloutRuns(cluster, owned, context);
  for (const version of expired) await deleteIfUnchanged(cluster, version).catch(skipAndLog(context));
}

/** What it takes for the object and its run to agree. If they do, it writes nothing. */
async function syncObject(
  cluster: Cluster,
  object: KubernetesObject,
  context: Context,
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
    if (latest?.metadata.uid === object.metadata.uid) return { action: "amend", id, spec: specOf(latest) };
  }
  const behind = wouldChange(object, statusPatch(run.status, object)) || !isOwnerNotified(object);
  return behind ? { action: "poke", id } : undefined;
}
