import { isDeepStrictEqual } from "node:util";
import { wouldChange } from "../../../shared/cluster/amend.ts";
import type { Cluster, KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { labelSelector, listServed, passOver, readChanged } from "../../../shared/cluster/discover.ts";
import { ANALYSIS_RUNS } from "../../../shared/cluster/resources.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import type { Watch } from "../../../shared/definition.ts";
import type { Changed, ClusterTick } from "../../../shared/engine/messages.ts";
import type { Context, Wanted } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import type { AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { runFor, runIdOf, specOf } from "./adopt.ts";
import { isAnnounced } from "./announce.ts";
import { stopAbandoned } from "./abandoned.ts";
import { outlineOf, statusPatch } from "./object-status.ts";
import { isOurs, ourObjects } from "./ours.ts";
import { hasExpired, remove, versionOf, type Version } from "./remove.ts";
import { ownedRunOf, tendRollouts, type OwnedRun } from "./rollouts.ts";

type Wishes = AsyncIterable<Wanted<AnalysisSpec>>;

/** Compares a cluster's labelled AnalysisRuns with our runs: one object on a change, and all of them on a tick. */
export async function* discover(hint: ClusterTick | Changed, context: Context): Wishes {
  const settings = clusterConfig(context.config, hint.cluster);
  if (!settings) return;
  const scope = ourObjects(settings, context.config);
  const cluster = await context.cluster();
  yield* hint.type === "tick" ? resync(cluster, scope, context) : reread(cluster, scope, hint, context);
}

async function* reread(cluster: Cluster, scope: Watch, hint: Changed, context: Context): Wishes {
  const reading = await readChanged(context, cluster, scope, hint);
  if (!reading) return;
  if (reading.early) yield { action: "recheck" };
  const object = reading.object && isOurs(reading.object, context.config) ? reading.object : undefined;
  const wanted = object && (await compare(cluster, object, context));
  if (wanted) yield wanted;
  if (object && wanted?.action !== "start") return;
  // The object is gone or is new, so a run of this name may have lost its own.
  const current = object && runIdOf(cluster.name, object);
  yield* stopAbandoned(cluster, context, (id) => {
    const { namespace, name } = keyOf(id);
    return id !== current && namespace === hint.object.namespace && name === hint.object.name;
  });
}

async function* resync(cluster: Cluster, scope: Watch, context: Context): Wishes {
  const listed = new Set<string>();
  const owned: OwnedRun[] = [];
  const expired: Version[] = [];
  const refused = new Set<string>();
  const selection = { labelSelector: labelSelector(scope.labels), refused };
  for await (const object of listServed(context, cluster, scope, selection)) {
    if (!isOurs(object, context.config)) continue;
    listed.add(runIdOf(cluster.name, object));
    const wanted = await compare(cluster, object, context).catch(passOver(context));
    if (wanted) yield wanted;
    // An object stays until its verdict has been passed on.
    if (wanted && isVerdict(outlineOf(object).phase)) continue;
    if (hasExpired(object, context.now())) expired.push(versionOf(object));
    else owned.push(...ownedRunOf(cluster.name, object));
  }
  if (refused.has("*")) return;
  yield* stopAbandoned(cluster, context, (id) => !listed.has(id) && !refused.has(keyOf(id).namespace));
  // Tidying comes last, so that a refusal to delete cannot keep a new run waiting.
  yield* tendRollouts(cluster, owned, context);
  for (const version of expired) await remove(cluster, version).catch(passOver(context));
}

/** What it takes for the object and its run to agree. If they do, it writes nothing. */
async function compare(
  cluster: Cluster,
  object: KubernetesObject,
  context: Context,
): Promise<Wanted<AnalysisSpec> | undefined> {
  const ended = isVerdict(outlineOf(object).phase);
  if (ended && isAnnounced(object)) return undefined;
  const id = runIdOf(cluster.name, object);
  const run = await context.runs.get(analysisRunKind, id);
  // A verdict that we have no run for is Argo's own, or older than our history. It is not measured again.
  if (!run) return ended ? undefined : { action: "start", run: runFor(cluster.name, object, context.now()) };

  if (!isVerdict(run.status.phase) && !isDeepStrictEqual(specOf(object), run.spec)) {
    // A list may be older than the run, and an old spec could take back a `terminate`.
    const latest = await cluster.get(ANALYSIS_RUNS, object.metadata);
    if (latest?.metadata.uid === object.metadata.uid) return { action: "amend", id, spec: specOf(latest) };
  }
  const behind = wouldChange(object, statusPatch(run.status, object)) || !isAnnounced(object);
  return behind ? { action: "poke", id } : undefined;
}
