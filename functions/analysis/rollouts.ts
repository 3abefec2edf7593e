// The resync's part in looking after Rollouts' runs. Argo's controller sees a run of ours only while the Rollout's
// status names it, so we end the others in its place.

import { kubernetesTimestamp, MINUTE, type Instant } from "../../shared/base/time.ts";
import { clusterConfig, namespacesOf } from "../../shared/config/lookup.ts";
import { PREFIX } from "../../shared/config/names.ts";
import { claimantOf } from "../../shared/controller/claim.ts";
import { listServed, skipAndLog } from "../../shared/controller/discovery.ts";
import { orphaned } from "../../shared/controller/ownership.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import { isVerdict, type RunId } from "../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { ANALYSIS_RUNS, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import { argoOwnerOf, handBackLabels, isOurs, readStatus, runIdOf, versionOf, type ObjectVersion } from "./object.ts";
import { endByRollout, isNamedBy, placeOf, rolloutState, type RolloutState, type RunPlace } from "./rules/owner.ts";

const UNNAMED_ANNOTATION = `${PREFIX}unnamed-since`;
/** A new run exists for a moment before its Rollout's status names it. */
const GRACE = 5 * MINUTE;

/** The few fields of each of a Rollout's runs that are kept in memory during a resync. */
export interface OwnedRun extends ObjectVersion, RunPlace {
  readonly id: RunId;
  readonly rolloutUid: string;
  readonly ended: boolean;
  readonly unnamedSince?: Instant;
}

/** Returns one entry if a Rollout owns the object, and otherwise none. */
export function ownedRunOf(cluster: string, object: KubernetesObject): OwnedRun[] {
  const owner = argoOwnerOf(object);
  if (owner?.kind !== ROLLOUTS.kind) return [];
  return [
    {
      ...versionOf(object),
      ...placeOf(object),
      id: runIdOf(cluster, object),
      rolloutUid: owner.uid,
      ended: isVerdict(readStatus(object).phase),
      unnamedSince: Date.parse(object.metadata.annotations?.[UNNAMED_ANNOTATION] ?? "") || undefined,
    },
  ];
}

/** Ends the runs that their Rollouts have left behind, and hands back any that ended with our label still on. */
export async function* reconcileRolloutRuns(
  cluster: Cluster,
  runs: readonly OwnedRun[],
  context: Context,
): RunRequests<never> {
  if (runs.length === 0) return;
  const refused = new Set<string>();
  const rollouts = await rolloutsIn(cluster, context, refused);
  for (const run of runs) {
    // If we may not list a Rollout, we cannot conclude that it has dropped its run.
    if (refused.has("*") || refused.has(run.namespace ?? "")) continue;
    const rollout = rollouts.get(run.rolloutUid);
    const markUnnamed = (since: string | null): Promise<void> =>
      patchMetadata(run, { annotations: { [UNNAMED_ANNOTATION]: since } }, context);
    if (run.ended) {
      if (rollout) await patchMetadata(run, { labels: rollout.handBack }, context);
    } else if (!rollout || endByRollout(run, rollout)) {
      // A list may be out of date, so the run's step reads both objects again and decides.
      yield { action: "poke", id: run.id };
    } else if (isNamedBy(rollout, run)) {
      if (run.unnamedSince !== undefined) await markUnnamed(null);
    } else if (run.unnamedSince === undefined) {
      await markUnnamed(kubernetesTimestamp(context.now()));
    } else if (run.unnamedSince + GRACE <= context.now()) {
      const reason = `Rollout "${rollout.name}" has not named it for five minutes`;
      yield { action: "stop", id: run.id, stop: orphaned(reason) };
    }
  }
}

type ListedRollout = RolloutState & { readonly handBack: object };

/** By UID. */
async function rolloutsIn(
  cluster: Cluster,
  context: Context,
  refused: Set<string>,
): Promise<Map<string, ListedRollout>> {
  const settings = clusterConfig(context.config, cluster.name);
  const scope = { resource: ROLLOUTS, namespaces: settings ? namespacesOf(settings) : [] };
  const rollouts = new Map<string, ListedRollout>();
  for await (const object of listServed(context, cluster, scope, { refused }))
    rollouts.set(object.metadata.uid, { ...rolloutState(object), handBack: handBackLabels(object) });
  return rollouts;
}

async function patchMetadata(run: OwnedRun, metadata: object, context: Context): Promise<void> {
  const claimant = await claimantOf(context);
  await patchWithRetry(await context.cluster(), ANALYSIS_RUNS, run, (object) =>
    isOurs(object, claimant) ? { metadata } : undefined,
  ).catch(skipAndLog(context));
}
