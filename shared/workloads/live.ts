// Which revision of a workload, a Helm release or an Application is live, and what deploys a workload.

import { InvalidInput } from "../base/errors.ts";
import type { ClusterConfig } from "../config/config.ts";
import { argoCDOf } from "../config/lookup.ts";
import { PREFIX } from "../config/names.ts";
import type { Context, Environment } from "../engine/reconciler.ts";
import { latestRevision, type Revision } from "../helm/storage.ts";
import type { RollbackTarget } from "../kinds/rollback/kind.ts";
import type { RevisionReference } from "../kinds/workload-health/status.ts";
import type { Cluster, ObjectName } from "../kubernetes/cluster.ts";
import { ifServed, isPermanent } from "../kubernetes/errors.ts";
import { APPLICATIONS, groupOf, HELM_RELEASES } from "../kubernetes/resources.ts";
import { POD_CONTROLLERS } from "../kubernetes/workloads.ts";
import { mayReach, readsHelm } from "./access.ts";
import { readApplication, referenceToSync, type Application, type Sync } from "./application.ts";
import { fluxOwnerOf, readFluxObject, releaseOf, type FluxObject } from "./flux.ts";
import { readPodController, referenceToRevision, type PodController } from "./pod-controller.ts";

/** On what a rollback changed: the id of that run. It is written with the change, so a repeated step can see it. */
export const ROLLBACK_ANNOTATION = `${PREFIX}rollback`;

export const TRACKING_ANNOTATION = "argocd.argoproj.io/tracking-id";
export const RELEASE_ANNOTATION = "meta.helm.sh/release-name";

export interface ClusterScope {
  /** The run's own cluster, or the one that Argo CD runs in. */
  readonly cluster: (name?: string) => Promise<Cluster>;
  readonly settings: ClusterConfig;
  /** True where a user acts with their own credentials and no trigger acts for a tenant, so nothing is kept to a namespace. */
  readonly local?: boolean;
}

export function scopeOf(
  { cluster }: Pick<Context, "cluster">,
  settings: ClusterConfig,
  { deployed }: Environment,
): ClusterScope {
  return { cluster, settings, local: !deployed && !settings.namespaces && !settings.verification };
}

interface LiveWorkload {
  readonly is: "workload";
  readonly reference: RevisionReference;
  readonly controller: PodController;
}

export interface LiveRelease {
  readonly is: "release";
  readonly reference: RevisionReference;
  readonly revision: Revision;
  /** Where it is said to run. */
  readonly namespace: string;
  readonly helmRelease?: FluxObject;
}

export interface LiveApplication {
  readonly is: "app";
  readonly reference: RevisionReference;
  readonly application: Application;
  readonly sync: Sync;
}

type Live = LiveWorkload | LiveRelease | LiveApplication;

/** `undefined` if it does not exist, or has deployed nothing. Throws `InvalidInput` if it may not be read. */
export async function fetchLive(target: RollbackTarget, scope: ClusterScope): Promise<Live | undefined> {
  const { type, namespace, name, storageNamespace = namespace } = target;
  switch (type) {
    case "app":
      return fetchApplication(target, scope);
    case "release":
      return fetchRelease({ namespace, name, storageNamespace }, scope);
    case "helmrelease": {
      const helmRelease = await fetchHelmRelease(target, scope);
      return helmRelease && fetchFluxRelease(helmRelease, scope);
    }
    default: {
      const object = await ifServed((await scope.cluster()).get(POD_CONTROLLERS[type], target));
      const controller = object && readPodController(type, object);
      return controller && { is: "workload", reference: referenceToRevision(controller), controller };
    }
  }
}

export async function fetchRelease(
  { namespace, name, storageNamespace }: NonNullable<ReturnType<typeof releaseOf>>,
  scope: ClusterScope,
): Promise<LiveRelease | undefined> {
  if (!readsHelm(scope.settings)) throw new InvalidInput("workloadHealth.helm is false, so no Helm release is read");
  checkReach(scope, storageNamespace, namespace);
  const revision = await latestRevision(await scope.cluster(), { namespace: storageNamespace, release: name });
  if (!revision || revision.status.startsWith("uninstall")) return undefined;
  return { is: "release", reference: referenceToRelease(revision), revision, namespace };
}

function referenceToRelease({ namespace, release, uid, version }: Revision): RevisionReference {
  return { type: "release", namespace, name: release, identity: uid, revision: String(version) };
}

export async function fetchHelmRelease(name: ObjectName, scope: ClusterScope): Promise<FluxObject | undefined> {
  const object = await ifServed((await scope.cluster()).get(HELM_RELEASES, name));
  return object && readFluxObject(object);
}

export async function fetchFluxRelease(helmRelease: FluxObject, scope: ClusterScope): Promise<LiveRelease | undefined> {
  if (helmRelease.spec.kubeConfig) throw new InvalidInput(`${helmRelease.title} deploys to another cluster`);
  const release = releaseOf(helmRelease);
  if (release) checkReach(scope, helmRelease.object.metadata.namespace ?? "", release.namespace);
  const live = release && (await fetchRelease(release, scope));
  return live && { ...live, helmRelease };
}

/** Throws `InvalidInput` unless what is in one namespace may speak for another. */
export function checkReach({ settings, local }: ClusterScope, from: string, to: string): void {
  if (local || mayReach(settings, from, to)) return;
  throw new InvalidInput(`namespace "${from}" deploys to "${to}", but is not in workloadHealth.crossNamespaceFrom`);
}

async function fetchApplication(name: ObjectName, scope: ClusterScope): Promise<LiveApplication | undefined> {
  if (!scope.settings.stageHealth)
    throw new InvalidInput('an Argo CD Application is read only where the configuration has the key "stageHealth"');
  const object = await ifServed((await scope.cluster(argoCDOf(scope.settings).cluster)).get(APPLICATIONS, name));
  const application = object && readApplication(object);
  const sync = application?.live;
  return sync && { is: "app", reference: referenceToSync(application, sync), application, sync };
}

/**
 * The Application or the Helm release that deploys a workload. Whoever can write the workload can forge its marks, so
 * the other side must agree. Throws `InvalidInput` if a GitOps controller has marked it and that cannot be confirmed.
 */
export async function fetchManager(
  controller: PodController,
  scope: ClusterScope,
): Promise<LiveRelease | LiveApplication | undefined> {
  const application = await fetchTrackingApplication(controller, scope);
  if (application) return application;

  const { namespace, object } = controller;
  const name = object.metadata.annotations?.[RELEASE_ANNOTATION];
  if (name === undefined || !/^[a-z0-9.-]{1,53}$/.test(name)) return undefined;
  const owner = fluxOwnerOf(object.metadata.labels, "helm");
  if (owner) checkReach(scope, owner.namespace, namespace);
  const helmRelease = owner && (await fetchHelmRelease(owner, scope));
  if (!helmRelease)
    return readsHelm(scope.settings)
      ? fetchRelease({ namespace, name, storageNamespace: namespace }, scope)
      : undefined;
  const live = await fetchFluxRelease(helmRelease, scope);
  if (live?.namespace === namespace && live.revision.release === name) return live;
  throw new InvalidInput(`its labels name ${helmRelease.title}, which has not recorded its release`);
}

async function fetchTrackingApplication(
  controller: PodController,
  scope: ClusterScope,
): Promise<LiveApplication | undefined> {
  const { labels = {}, annotations = {} } = controller.object.metadata;
  const [tracked, ...resource] = annotations[TRACKING_ANNOTATION]?.split(":") ?? [];
  // Argo CD itself ignores an annotation that was copied from another object.
  const annotated = resource.at(-1)?.endsWith(`/${controller.name}`) === true;
  // Before 3.0 it tracked by this label, which most Helm charts set too.
  const instance = annotated ? tracked : scope.settings.stageHealth && labels["app.kubernetes.io/instance"];
  if (!instance) return undefined;
  const [name = "", namespace = argoCDOf(scope.settings).namespace] = instance.split("_").reverse();
  const live = await fetchApplication({ namespace, name }, scope).catch((error: unknown) => {
    if (annotated || !isPermanent(error)) throw error;
  });
  if (live && managedResource(live.application, controller)) return live;
  if (annotated)
    throw new InvalidInput(`Argo CD tracks it, but no Application ${namespace}/${name} is found that lists it`);
  return undefined;
}

/** An Application's entry for a workload. */
export function managedResource(
  { status }: Application,
  { object, namespace, name }: PodController,
): Application["status"]["resources"][number] | undefined {
  return status.resources.find(
    (each) =>
      each.group === groupOf(object) && each.kind === object.kind && each.namespace === namespace && each.name === name,
  );
}

export function isSameRevision(one: RevisionReference | undefined, other: RevisionReference | undefined): boolean {
  return one !== undefined && one.identity === other?.identity;
}
