import { digest } from "../../shared/base/digest.ts";
import { MINUTE, timestamp } from "../../shared/base/time.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { readChanged } from "../../shared/controller/discovery.ts";
import type { Changed, ClusterTick } from "../../shared/engine/messages.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import {
  recommendationRunKind,
  RUN_NAME,
  type RecommendationSpec,
} from "../../shared/kinds/recommendation-run/kind.ts";
import { NONE, runId } from "../../shared/kinds/run.ts";
import { NAMESPACES, PRIORITY_CLASSES } from "../../shared/kubernetes/resources.ts";
import { recommenderSettings } from "../../shared/right-sizing/settings.ts";
import { isResyncDue, refreshCluster, refreshNamespace, resync } from "./constraints.ts";
import { watched } from "./definition.ts";

/** Starts one run in each interval, and keeps the webhook's constraints up to date. */
export async function* discover(hint: ClusterTick | Changed, context: Context): RunRequests<RecommendationSpec> {
  const settings = clusterConfig(context.config, hint.cluster);
  if (!settings) return;
  if (hint.type === "changed") {
    yield* onChange(hint, settings, context);
    return;
  }
  yield* dueRun(hint, settings, context);
  if (await isResyncDue(hint.cluster, context)) await resync({ cluster: await context.cluster(), settings, context });
}

async function* dueRun(
  { cluster, scheduledTime }: ClusterTick,
  { podScaler }: ClusterConfig,
  context: Context,
): RunRequests<RecommendationSpec> {
  if (!podScaler?.prometheus) return;
  const { interval } = recommenderSettings(podScaler);
  // Each cluster's intervals begin at a minute of its own, so that a fleet's runs do not all start together.
  const offset = (parseInt(digest([cluster], 8), 16) * MINUTE) % interval;
  const slot = timestamp(Math.floor((Date.parse(scheduledTime) - offset) / interval) * interval + offset);
  const occasion = slot.replace(/[-:]|\.\d+/g, "");
  const id = runId({ cluster, namespace: NONE, kind: recommendationRunKind.name, name: RUN_NAME, occasion });
  if (await context.runs.get(recommendationRunKind, id)) return;
  // Two at once would be harmless, but would do the same work twice.
  for await (const _going of context.runs.live(recommendationRunKind, cluster)) return;
  yield { action: "start", run: { id, spec: {}, startedBy: "podScaler.interval" } };
}

async function* onChange(changed: Changed, settings: ClusterConfig, context: Context): RunRequests<RecommendationSpec> {
  const { kind, name, namespace = "" } = changed.object;
  const scope = watched(settings, context.config).find(({ resource }) => resource.kind === kind);
  if (!scope) return;
  const cluster = await context.cluster();
  const reading = await readChanged(context, cluster, scope, changed);
  if (!reading) return;
  if (reading.early) yield { action: "recheck" };

  const target = { cluster, settings, context };
  if (kind === PRIORITY_CLASSES.kind) await refreshCluster(target);
  else await refreshNamespace(kind === NAMESPACES.kind ? name : namespace, target);
}
