import * as z from "zod";
import { patchWithRetry } from "../../../shared/cluster/amend.ts";
import type { Cluster, KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { listServed, skipAndLog } from "../../../shared/cluster/discover.ts";
import { ANALYSIS_RUNS, ROLLOUTS } from "../../../shared/cluster/resources.ts";
import { clusterConfig, namespacesOf } from "../../../shared/config/lookup.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import type { RunId } from "../../../shared/kinds/run-id.ts";
import { isVerdict, type Phase } from "../../../shared/kinds/run.ts";
import { kubernetesTimestamp, MINUTE, type Instant } from "../../../shared/units/time.ts";
import { runIdOf } from "./adopt.ts";
import { readStatus } from "./object-status.ts";
import { argoOwnerOf, isOurs } from "./ours.ts";
import { deleteIfUnchanged, versionOf, type ObjectVersion } from "./remove.ts";

// Argo's controller sees a run of ours only while the Rollout's status names it. So it neither ends nor deletes the
// others, and we do both in its place.

const UNNAMED_ANNOTATION = `${PREFIX}unnamed-since`;
/** A new run exists for a moment before it is named. */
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

/** The little that is kept of each of a Rollout's runs while a resync goes on. */
export interface OwnedRun extends ObjectVersion {
  readonly id: RunId;
  readonly rollout: { readonly name: string; readonly uid: string };
  readonly phase: Phase;
  readonly createdAt: Instant;
  readonly unnamedSince?: Instant;
}

/** One entry if a Rollout made the object, else none. */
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
): AsyncIterable<RunRequest<never>> {
  if (runs.length === 0) return;
  const refused = new Set<string>();
  const rollouts = await rolloutsIn(cluster, context, refused);
  const kept = new Map<string, number>();
  for (const run of runs.toSorted((a, b) => b.createdAt - a.createdAt || b.name.localeCompare(a.name))) {
    // A Rollout that we may not see has not forgotten its run.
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
      const message = `stopped because Rollout "${run.rollout.name}" has not named it for five minutes`;
      yield { action: "stop", id: run.id, stop: { cause: "orphaned", message } };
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
