import { readChanged } from "../../shared/cluster/discover.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import type { Changed, ClusterTick } from "../../shared/engine/messages.ts";
import type { Context, RunRequest } from "../../shared/engine/reconciler.ts";
import { APPLICATIONS } from "../../shared/kargo/resources.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { stageHealthKind, type StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import { followedStages, isFollowed } from "./followed.ts";
import { ensureFollower, followerId, liveFollowers } from "./followers.ts";
import { subscribersOf } from "./interest.ts";
import { resync } from "./resync.ts";

type Wishes = AsyncIterable<RunRequest<StageHealthSpec>>;

/** Keeps one follower on each labelled Stage, and pokes the runs that a change bears on. */
export async function* discover(hint: ClusterTick | Changed, context: Context): Wishes {
  const settings = clusterConfig(context.config, hint.cluster);
  if (hint.type === "changed" && hint.object.kind === APPLICATIONS.kind) yield* applicationChanged(hint, context);
  else if (!settings?.stageHealth) return;
  else if (hint.type === "changed") yield* stageChanged(hint, settings, context);
  else yield* resync(hint.cluster, settings, context);
}

async function* applicationChanged(hint: Changed, context: Context): Wishes {
  const ids = [];
  for await (const id of subscribersOf(hint.cluster, hint.object, context)) ids.push(id);
  if (ids.length === 0) return;
  if (hint.before) {
    const scope = { resource: APPLICATIONS, namespaces: ["*"] };
    if ((await readChanged(context, await context.cluster(), scope, hint))?.early) yield { action: "recheck" };
  }
  for (const id of ids) yield { action: "poke", id };
}

async function* stageChanged(hint: Changed, settings: ClusterConfig, context: Context): Wishes {
  const reading = await readChanged(context, await context.cluster(), followedStages(settings), hint);
  if (!reading) return;
  if (reading.early) yield { action: "recheck" };
  const stage = reading.object && isFollowed(reading.object) ? reading.object : undefined;
  const first = stage && (await context.runs.get(stageHealthKind, followerId(hint.cluster, stage, 1)));
  if (first && !isVerdict(first.status.phase)) {
    yield { action: "poke", id: first.id };
    return;
  }

  // The Stage is new, is gone or has come back, so a follower of this name may have to end.
  const followers = await liveFollowers(hint.cluster, context);
  for (const { id } of followers.values()) {
    const { namespace, name } = keyOf(id);
    if (namespace === hint.object.namespace && name === hint.object.name) yield { action: "poke", id };
  }
  if (stage && !followers.has(stage.metadata.uid)) yield await ensureFollower(hint.cluster, stage, context);
}
