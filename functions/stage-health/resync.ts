import { isClusterError, type KubernetesObject } from "../../shared/cluster/cluster.ts";
import { labelSelector, listServed } from "../../shared/cluster/discover.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import type { Context, RunRequest } from "../../shared/engine/reconciler.ts";
import { argoCDOf, type ArgoCD } from "../../shared/kargo/argo-cd.ts";
import { APPLICATIONS } from "../../shared/kargo/resources.ts";
import type { RunSummary } from "../../shared/kinds/run.ts";
import type { StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import { stateOf, type HealthAssessment } from "../../shared/kinds/stage-health/status.ts";
import { followedStages, isFollowed } from "./followed.ts";
import { ensureFollower, liveFollowers } from "./followers.ts";
import { hasAnnotationsFor } from "./mirror.ts";
import { assessHealth, NOT_FOUND, type ApplicationRead } from "./rules/judge.ts";
import { applicationKey, expectedApplications, type HealthTarget } from "./rules/subject.ts";
import { accessError, readVisibleApplication, readTarget, unreadable, type AccessScope } from "./sight.ts";

interface Followed {
  readonly stage: KubernetesObject;
  readonly run: RunSummary;
  readonly scope: AccessScope;
  readonly target: HealthTarget;
}

/** Judges every followed Stage from lists, and pokes only the runs that would say something else. */
export async function* resync(
  name: string,
  settings: ClusterConfig,
  context: Context,
): AsyncIterable<RunRequest<StageHealthSpec>> {
  const argoCD = argoCDOf(settings);
  const watch = followedStages(settings);
  const unlisted = await liveFollowers(name, context);
  const followed: Followed[] = [];
  let failure: Error | undefined;
  try {
    const stages = listServed(context, await context.cluster(), watch, { labelSelector: labelSelector(watch.labels) });
    for await (const { apiVersion, kind, metadata, ...rest } of stages) {
      const stage = { apiVersion, kind, metadata };
      if (!isFollowed(stage)) continue;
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
  for (const run of unlisted.values()) if (!failure || !says(run, "Unknown")) yield { action: "poke", id: run.id };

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

/** A list and a get word their failures differently, so after one only the state can be compared. */
function agrees(run: RunSummary, stage: KubernetesObject, assessment: HealthAssessment, complete: boolean): boolean {
  return says(run, stateOf(assessment)) && (!complete || hasAnnotationsFor(stage, run.id, assessment));
}

function says({ status }: RunSummary, state: string): boolean {
  return status.message?.startsWith(`${state}:`) === true;
}

/** What each namespace sees of the Applications that its Stages name. Applications are large, so no more is kept. */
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
