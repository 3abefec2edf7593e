import type { ClusterConfig } from "../../shared/config/config.ts";
import { argoCDOf, clusterConfig, type ArgoCD } from "../../shared/config/lookup.ts";
import { claim } from "../../shared/controller/claim.ts";
import { labelSelector, listServed, readChanged, skipAndLog } from "../../shared/controller/discovery.ts";
import { enabledLabels, isOptedIn, runForObject } from "../../shared/controller/ownership.ts";
import type { Changed, ClusterTick } from "../../shared/engine/messages.ts";
import type { Context, RunRequest, RunRequests } from "../../shared/engine/reconciler.ts";
import { isVerdict, keyOf, runId, type RunId, type RunSummary } from "../../shared/kinds/run.ts";
import { stageHealthKind, type StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import { listedState, stateOf, type HealthAssessment } from "../../shared/kinds/stage-health/status.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { isClusterError } from "../../shared/kubernetes/errors.ts";
import { APPLICATIONS, STAGES } from "../../shared/kubernetes/resources.ts";
import { accessError, readTarget, readVisibleApplication, unreadable, type AccessScope } from "./access.ts";
import { followedStages } from "./definition.ts";
import { hasAnnotationsFor } from "./mirror.ts";
import { subscribersOf } from "./records.ts";
import { assessHealth, NOT_FOUND, type ApplicationRead } from "./rules/assess.ts";
import { applicationKey, expectedApplications, type HealthTarget } from "./rules/target.ts";

/** Keeps one run following each labelled Stage, and pokes the runs that a change affects. */
export async function* discover(hint: ClusterTick | Changed, context: Context): RunRequests<StageHealthSpec> {
  const settings = clusterConfig(context.config, hint.cluster);
  if (hint.type === "changed" && hint.object.kind === APPLICATIONS.kind) yield* applicationChanged(hint, context);
  else if (!settings?.stageHealth) return;
  else if (hint.type === "changed") yield* stageChanged(hint, settings, context);
  else yield* resync(hint.cluster, settings, context);
}

async function* applicationChanged(hint: Changed, context: Context): RunRequests<StageHealthSpec> {
  const ids = [];
  for await (const id of subscribersOf(hint.cluster, hint.object, context)) ids.push(id);
  if (ids.length === 0) return;
  if (hint.before) {
    const scope = { resource: APPLICATIONS, namespaces: ["*"] };
    if ((await readChanged(context, await context.cluster(), scope, hint))?.early) yield { action: "recheck" };
  }
  for (const id of ids) yield { action: "poke", id };
}

async function* stageChanged(hint: Changed, settings: ClusterConfig, context: Context): RunRequests<StageHealthSpec> {
  const reading = await readChanged(context, await context.cluster(), followedStages(settings, context.config), hint);
  if (!reading) return;
  if (reading.early) yield { action: "recheck" };
  const stage = reading.object && (await isOurs(reading.object, context)) ? reading.object : undefined;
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

/** Whether the Stage has opted in, and this installation has its claim or can now take it. */
async function isOurs(stage: KubernetesObject, context: Context): Promise<boolean> {
  if (!isOptedIn(stage, enabledLabels(context.config))) return false;
  return (await claim(context, STAGES, stage).catch(skipAndLog(context))) ?? false;
}

// A Stage may lose our label and get it back, and a verdict is final. So its followers are numbered.
const OCCASION = /^follow\.(.+)\.\d+$/;

function followerId(cluster: string, { metadata }: KubernetesObject, number: number): RunId {
  const { namespace = "", name, uid } = metadata;
  return runId({ cluster, namespace, kind: stageHealthKind.name, name, occasion: `follow.${uid}.${number}` });
}

/** A cluster's followers that have not ended, by their Stage's UID. A very new one may be missing. */
async function liveFollowers(cluster: string, { runs }: Context): Promise<Map<string, RunSummary>> {
  const followers = new Map<string, RunSummary>();
  for await (const run of runs.live(stageHealthKind, cluster)) {
    const uid = OCCASION.exec(keyOf(run.id).occasion)?.[1];
    if (uid !== undefined) followers.set(uid, run);
  }
  return followers;
}

/** Starts a follower for a Stage that has none in the index, or pokes the one that the index does not show yet. */
async function ensureFollower(
  cluster: string,
  stage: KubernetesObject,
  { runs }: Context,
): Promise<RunRequest<StageHealthSpec>> {
  for (let number = 1; ; number++) {
    const id = followerId(cluster, stage, number);
    const run = await runs.get(stageHealthKind, id);
    if (run && isVerdict(run.status.phase)) continue;
    if (run) return { action: "poke", id };
    const { namespace, name } = stage.metadata;
    const owner = { kind: STAGES.kind, namespace, name };
    const spec = { stage: name, follow: true } as const;
    return { action: "start", run: runForObject(stage, { id, spec, startedBy: `Stage ${namespace}/${name}`, owner }) };
  }
}

interface Followed {
  readonly stage: KubernetesObject;
  readonly run: RunSummary;
  readonly scope: AccessScope;
  readonly target: HealthTarget;
}

/** Judges every followed Stage from lists, and pokes only the runs that would say something else. */
async function* resync(name: string, settings: ClusterConfig, context: Context): RunRequests<StageHealthSpec> {
  const argoCD = argoCDOf(settings);
  const watch = followedStages(settings, context.config);
  const unlisted = await liveFollowers(name, context);
  const followed: Followed[] = [];
  let failure: Error | undefined;
  try {
    const stages = listServed(context, await context.cluster(), watch, { labelSelector: labelSelector(watch.labels) });
    for await (const { apiVersion, kind, metadata, ...rest } of stages) {
      const stage = { apiVersion, kind, metadata };
      if (!(await isOurs(stage, context))) continue;
      const run = unlisted.get(metadata.uid);
      unlisted.delete(metadata.uid);
      const scope = { argoCD, confinedTo: metadata.namespace };
      if (!run) yield await ensureFollower(name, stage, context);
      else
        followed.push({
          stage,
          run,
          scope,
          target: readTarget({ ...stage, ...rest }, { stage: metadata.name }, scope),
        });
    }
  } catch (error) {
    if (!isClusterError(error)) throw error;
    failure = error;
  }

  // Their Stage is gone, or cannot be seen. Either way an old Healthy must not stand.
  for (const run of unlisted.values())
    if (!failure || listedState(run.status) !== "Unknown") yield { action: "poke", id: run.id };

  const { reads, complete } = await fetchApplications(followed, argoCD, context);
  for (const { stage, run, scope, target } of followed) {
    const assessment = assessHealth(target, (expected) => {
      const seen = reads.get(`${scope.confinedTo} ${applicationKey(expected)}`);
      return accessError(expected, scope) ?? seen ?? NOT_FOUND;
    });
    if (!agrees(run, stage, assessment, complete)) yield { action: "poke", id: run.id };
  }
  if (failure) throw failure;
}

/** A list and a get word their errors differently, so after a failed list only the state is compared. */
function agrees(run: RunSummary, stage: KubernetesObject, assessment: HealthAssessment, complete: boolean): boolean {
  return listedState(run.status) === stateOf(assessment) && (!complete || hasAnnotationsFor(stage, run.id, assessment));
}

/**
 * Lists the Applications that the Stages name, as each Stage's namespace may see them. Applications are large, so no
 * others are kept.
 */
async function fetchApplications(
  followed: readonly Followed[],
  argoCD: ArgoCD,
  context: Context,
): Promise<{ reads: Map<string, ApplicationRead>; complete: boolean }> {
  const asked = followed.flatMap(({ target, scope }) =>
    expectedApplications(target)
      .filter((expected) => accessError(expected, scope) === undefined)
      .map((expected) => ({ key: applicationKey(expected), namespace: expected.namespace, scope })),
  );
  const reads = new Map<string, ApplicationRead>();
  const scopes = new Map<string, AccessScope[]>();
  const see = (key: string, scope: AccessScope, read: ApplicationRead): unknown =>
    reads.set(`${scope.confinedTo} ${key}`, read);
  for (const { key, scope } of asked) {
    scopes.set(key, [...(scopes.get(key) ?? []), scope]);
    see(key, scope, readVisibleApplication(undefined, scope));
  }

  const namespaces = new Set(asked.map(({ namespace }) => namespace));
  let complete = true;
  for (const namespace of namespaces.size > 1 && argoCD.namespaces.includes("*") ? [undefined] : namespaces) {
    try {
      for await (const object of (await context.cluster(argoCD.cluster)).list(APPLICATIONS, { namespace })) {
        const key = applicationKey(object.metadata);
        for (const scope of scopes.get(key) ?? []) see(key, scope, readVisibleApplication(object, scope));
      }
    } catch (error) {
      complete = false;
      for (const each of asked)
        if ((namespace ?? each.namespace) === each.namespace) see(each.key, each.scope, unreadable(error));
    }
  }
  return { reads, complete };
}
