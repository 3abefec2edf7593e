import * as z from "zod";
import { kubernetesTimestamp, MINUTE, type Instant } from "../../shared/base/time.ts";
import { clusterConfig, namespacesOf } from "../../shared/config/lookup.ts";
import { PREFIX } from "../../shared/config/names.ts";
import { listServed, skipAndLog } from "../../shared/controller/discovery.ts";
import { orphaned } from "../../shared/controller/ownership.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import { isVerdict, type Phase, type RunId } from "../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { ANALYSIS_RUNS, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import {
  argoOwnerOf,
  deleteIfUnchanged,
  isOurs,
  readStatus,
  runIdOf,
  versionOf,
  type ObjectVersion,
} from "./object.ts";

// Argo's controller sees a run of ours only while the Rollout's status names it. So it neither ends nor deletes the
// others, and we do both in its place.

const UNNAMED_ANNOTATION = `${PREFIX}unnamed-since`;
/** A new run exists for a moment before its Rollout's status names it. */
const GRACE = 5 * MINUTE;
const DEFAULT_HISTORY_LIMIT = 5;

const named = z.object({ name: z.string() }).nullish();
const limit = z.int().min(0).catch(DEFAULT_HISTORY_LIMIT);
const rolloutSchema = z.object({
  spec: z.object({
    analysis: z.object({ successfulRunHistoryLimit: limit, unsuccessfulRunHistoryLimit: limit }).nullish(),
  }),
  status: z
    .object({
      canary: z.object({ currentStepAnalysisRunStatus: named, currentBackgroundAnalysisRunStatus: named }).nullish(),
      blueGreen: z.object({ prePromotionAnalysisRunStatus: named, postPromotionAnalysisRunStatus: named }).nullish(),
    })
    .nullish(),
});

type Rollout = z.output<typeof rolloutSchema>;

/** The few fields of each of a Rollout's runs that are kept in memory during a resync. */
export interface OwnedRun extends ObjectVersion {
  readonly id: RunId;
  readonly rollout: { readonly name: string; readonly uid: string };
  readonly phase: Phase;
  readonly createdAt: Instant;
  readonly unnamedSince?: Instant;
}

/** Returns one entry if a Rollout owns the object, and otherwise none. */
export function ownedRunOf(cluster: string, object: KubernetesObject): OwnedRun[] {
  const owner = argoOwnerOf(object);
  if (owner?.kind !== ROLLOUTS.kind) return [];
  const { creationTimestamp = "", annotations } = object.metadata;
  return [
    {
      ...versionOf(object),
      id: runIdOf(cluster, object),
      rollout: { name: owner.name, uid: owner.uid },
      phase: readStatus(object).phase,
      createdAt: Date.parse(creationTimestamp),
      unnamedSince: Date.parse(annotations?.[UNNAMED_ANNOTATION] ?? "") || undefined,
    },
  ];
}

/** Stops the runs that their Rollouts have forgotten, and deletes the finished ones beyond the history limits. */
export async function* reconcileRolloutRuns(
  cluster: Cluster,
  runs: readonly OwnedRun[],
  context: Context,
): RunRequests<never> {
  if (runs.length === 0) return;
  const refused = new Set<string>();
  const rollouts = await rolloutsIn(cluster, context, refused);
  const kept = new Map<string, number>();
  for (const run of runs.toSorted((a, b) => b.createdAt - a.createdAt || b.name.localeCompare(a.name))) {
    // If we may not list a Rollout, we cannot conclude that it has dropped its run.
    if (refused.has("*") || refused.has(run.namespace ?? "")) continue;
    const rollout = rollouts.get(run.rollout.uid);
    if (rollout && namesIn(rollout).includes(run.name)) {
      if (run.unnamedSince !== undefined) await markUnnamed(run, null, context);
    } else if (isVerdict(run.phase)) {
      const history = `${run.rollout.uid} ${run.phase === "Successful"}`;
      const place = (kept.get(history) ?? 0) + 1;
      kept.set(history, place);
      if (rollout && place > historyLimit(rollout, run.phase) && run.createdAt + GRACE <= context.now()) {
        await deleteIfUnchanged(cluster, run).catch(skipAndLog(context));
      }
    } else if (run.unnamedSince === undefined) {
      await markUnnamed(run, kubernetesTimestamp(context.now()), context);
    } else if (run.unnamedSince + GRACE <= context.now()) {
      const reason = `Rollout "${run.rollout.name}" has not named it for five minutes`;
      yield { action: "stop", id: run.id, stop: orphaned(reason) };
    }
  }
}

/** By UID. */
async function rolloutsIn(cluster: Cluster, context: Context, refused: Set<string>): Promise<Map<string, Rollout>> {
  const settings = clusterConfig(context.config, cluster.name);
  const scope = { resource: ROLLOUTS, namespaces: settings ? namespacesOf(settings) : [] };
  const rollouts = new Map<string, Rollout>();
  for await (const object of listServed(context, cluster, scope, { refused })) {
    const { data } = rolloutSchema.safeParse(object);
    if (data) rollouts.set(object.metadata.uid, data);
  }
  return rollouts;
}

function namesIn({ status }: Rollout): (string | undefined)[] {
  return Object.values({ ...status?.canary, ...status?.blueGreen }).map((run) => run?.name);
}

function historyLimit({ spec }: Rollout, phase: Phase): number {
  const field = phase === "Successful" ? "successfulRunHistoryLimit" : "unsuccessfulRunHistoryLimit";
  return spec.analysis?.[field] ?? DEFAULT_HISTORY_LIMIT;
}

async function markUnnamed(run: OwnedRun, since: string | null, context: Context): Promise<void> {
  await patchWithRetry(await context.cluster(), ANALYSIS_RUNS, run, (object) =>
    isOurs(object, context.config) ? { metadata: { annotations: { [UNNAMED_ANNOTATION]: since } } } : undefined,
  ).catch(skipAndLog(context));
}
