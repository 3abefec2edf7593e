import type { KubernetesObject } from "../../shared/cluster/cluster.ts";
import type { Context, RunRequest } from "../../shared/engine/reconciler.ts";
import { STAGES } from "../../shared/kargo/resources.ts";
import { keyOf, runId, type RunId } from "../../shared/kinds/run-id.ts";
import { isVerdict, type RunSummary } from "../../shared/kinds/run.ts";
import { stageHealthKind, type StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";

// A Stage may lose our label and get it back, and a verdict is final. So its followers are numbered.
const OCCASION = /^follow\.(.+)\.\d+$/;

export function followerId(cluster: string, { metadata }: KubernetesObject, number: number): RunId {
  const { namespace = "", name, uid } = metadata;
  return runId({ cluster, namespace, kind: stageHealthKind.name, name, occasion: `follow.${uid}.${number}` });
}

/** A cluster's followers that have not ended, by their Stage's UID. A very new one may be missing. */
export async function liveFollowers(cluster: string, { runs }: Context): Promise<Map<string, RunSummary>> {
  const followers = new Map<string, RunSummary>();
  for await (const run of runs.live(stageHealthKind, cluster)) {
    const uid = OCCASION.exec(keyOf(run.id).occasion)?.[1];
    if (uid !== undefined) followers.set(uid, run);
  }
  return followers;
}

/** For a Stage that the index has no follower of. */
export async function ensureFollower(
  cluster: string,
  stage: KubernetesObject,
  { runs }: Context,
): Promise<RunRequest<StageHealthSpec>> {
  for (let number = 1; ; number++) {
    const id = followerId(cluster, stage, number);
    const run = await runs.get(stageHealthKind, id);
    if (run && isVerdict(run.status.phase)) continue;
    if (run) return { action: "poke", id };
    const { namespace, name, uid, labels } = stage.metadata;
    const owner = { kind: STAGES.kind, namespace, name };
    const source = { ...owner, apiVersion: STAGES.apiVersion, uid };
    const spec = { stage: name, follow: true } as const;
    return { action: "start", run: { id, spec, startedBy: `Stage ${namespace}/${name}`, source, owner, labels } };
  }
}
