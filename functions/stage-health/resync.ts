import { isClusterError, type KubernetesObject } from "../../shared/cluster/cluster.ts";
import { labelSelector, listServed } from "../../shared/cluster/discover.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import type { Context, Wanted } from "../../shared/engine/reconciler.ts";
import { argoCDOf, type ArgoCD } from "../../shared/kargo/argo-cd.ts";
import { APPLICATIONS } from "../../shared/kargo/resources.ts";
import type { RunSummary } from "../../shared/kinds/run.ts";
import type { StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import { stateOf, type Judgement } from "../../shared/kinds/stage-health/status.ts";
import { followedStages, isFollowed } from "./followed.ts";
import { follow, liveFollowers } from "./followers.ts";
import { bears } from "./mirror.ts";
import { judge, NOT_FOUND, type Sighting } from "./rules/judge.ts";
import { applicationKey, expectationsOf, type Subject } from "./rules/subject.ts";
import { outOfReach, sightingOf, subjectOf, unreadable, type Viewer } from "./sight.ts";

interface Followed {
  readonly stage: KubernetesObject;
  readonly run: RunSummary;
  readonly viewer: Viewer;
  readonly subject: Subject;
}

/** Judges every followed Stage from lists, and pokes only the runs that would say something else. */
export async function* resync(
  name: string,
  settings: ClusterConfig,
  context: Context,
): AsyncIterable<Wanted<StageHealthSpec>> {
  const argoCD = argoCDOf(settings);
  const scope = followedStages(settings);
  const unlisted = await liveFollowers(name, context);
  const followed: Followed[] = [];
  let failure: Error | undefined;
  try {
    const stages = listServed(context, await context.cluster(), scope, { labelSelector: labelSelector(scope.labels) });
    for await (const { apiVersion, kind, metadata, ...rest } of stages) {
      const stage = { apiVersion, kind, metadata };
      if (!isFollowed(stage)) continue;
      const run = unlisted.get(metadata.uid);
      unlisted.delete(metadata.uid);
      const viewer = { argoCD, confinedTo: metadata.namespace };
      if (!run) yield await follow(name, stage, context);
      else
        followed.push({
          stage,
          run,
          viewer,
          subject: subjectOf({ ...stage, ...rest }, { stage: metadata.name }, viewer),
        });
    }
  } catch (error) {
    if (!isClusterError(error)) throw error;
    failure = error;
  }

  // Their Stage is gone, or cannot be seen. Either way an old Healthy must not stand.
  for (const run of unlisted.values()) if (!failure || !says(run, "Unknown")) yield { action: "poke", id: run.id };

  const { sightings, complete } = await survey(followed, argoCD, context);
  for (const { stage, run, viewer, subject } of followed) {
    const judgement = judge(subject, (expectation) => {
      const seen = sightings.get(`${viewer.confinedTo} ${applicationKey(expectation)}`);
      return outOfReach(expectation, viewer) ?? seen ?? NOT_FOUND;
    });
    if (!agrees(run, stage, judgement, complete)) yield { action: "poke", id: run.id };
  }
  if (failure) throw failure;
}

/** A list and a get word their failures differently, so after one only the state can be compared. */
function agrees(run: RunSummary, stage: KubernetesObject, judgement: Judgement, complete: boolean): boolean {
  return says(run, stateOf(judgement)) && (!complete || bears(stage, run.id, judgement));
}

function says({ status }: RunSummary, state: string): boolean {
  return status.message?.startsWith(`${state}:`) === true;
}

/** What each namespace sees of the Applications that its Stages name. Applications are large, so no more is kept. */
async function survey(
  followed: readonly Followed[],
  argoCD: ArgoCD,
  context: Context,
): Promise<{ sightings: Map<string, Sighting>; complete: boolean }> {
  const asked = followed.flatMap(({ subject, viewer }) =>
    expectationsOf(subject)
      .filter((expectation) => outOfReach(expectation, viewer) === undefined)
      .map((expectation) => ({ key: applicationKey(expectation), namespace: expectation.namespace, viewer })),
  );
  const sightings = new Map<string, Sighting>();
  const viewers = new Map<string, Viewer[]>();
  const see = (key: string, viewer: Viewer, sighting: Sighting): unknown =>
    sightings.set(`${viewer.confinedTo} ${key}`, sighting);
  for (const { key, viewer } of asked) {
    viewers.set(key, [...(viewers.get(key) ?? []), viewer]);
    see(key, viewer, sightingOf(undefined, viewer));
  }

  const namespaces = new Set(asked.map(({ namespace }) => namespace));
  let complete = true;
  for (const namespace of namespaces.size > 1 && argoCD.namespaces.includes("*") ? [undefined] : namespaces) {
    try {
      for await (const object of (await context.cluster(argoCD.cluster)).list(APPLICATIONS, { namespace })) {
        const key = applicationKey(object.metadata);
        for (const viewer of viewers.get(key) ?? []) see(key, viewer, sightingOf(object, viewer));
      }
    } catch (error) {
      complete = false;
      for (const each of asked)
        if ((namespace ?? each.namespace) === each.namespace) see(each.key, each.viewer, unreadable(error));
    }
  }
  return { sightings, complete };
}
