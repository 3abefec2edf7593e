// What may be read in order to tell which revision runs. Health, Verifications and rollbacks all need it.

import type { ClusterConfig } from "../config/config.ts";
import { argoCDOf, namespacesOf } from "../config/lookup.ts";
import type { KubernetesRight } from "../engine/definition.ts";
import {
  APPLICATIONS,
  CONFIG_MAPS,
  CONTROLLER_REVISIONS,
  HELM_RELEASES,
  KUSTOMIZATIONS,
  REPLICA_SETS,
  SECRETS,
} from "../kubernetes/resources.ts";
import { POD_CONTROLLERS } from "../kubernetes/workloads.ts";

export function readsHelm({ workloadHealth }: ClusterConfig): boolean {
  return workloadHealth !== undefined && workloadHealth.helm !== false;
}

function crossNamespaceFrom({ workloadHealth, helmTest }: ClusterConfig): readonly string[] {
  return workloadHealth?.crossNamespaceFrom ?? helmTest?.crossNamespaceFrom ?? [];
}

/** Where Flux's objects and Helm's storage are read. */
export function sourceNamespaces(cluster: ClusterConfig): string[] {
  return [...namespacesOf(cluster), ...crossNamespaceFrom(cluster)];
}

/** Whether an object in one namespace is believed when it says that it deploys to another. */
export function mayReach(cluster: ClusterConfig, from: string, to: string): boolean {
  return from === to || crossNamespaceFrom(cluster).includes(from);
}

export function workloadReadRights(cluster: ClusterConfig): KubernetesRight[] {
  if (!cluster.workloadHealth) return [];
  const [namespaces, sources] = [namespacesOf(cluster), sourceNamespaces(cluster)];
  const verbs = ["get", "list"] as const;
  return [
    ...Object.values(POD_CONTROLLERS).map((resource) => ({ resource, verbs, namespaces })),
    ...[REPLICA_SETS, CONTROLLER_REVISIONS].map((resource) => ({ resource, verbs: ["list"] as const, namespaces })),
    ...[HELM_RELEASES, KUSTOMIZATIONS].map((resource) => ({ resource, verbs, namespaces: sources })),
    ...(readsHelm(cluster) ? [SECRETS, CONFIG_MAPS] : []).map((resource) => ({ resource, verbs, namespaces: sources })),
  ];
}

/** Where Argo CD is comes from `stageHealth`, so without that key there are no rights to Applications. */
export function applicationRights(settings: ClusterConfig, verbs: KubernetesRight["verbs"]): KubernetesRight[] {
  const { cluster, namespaces } = argoCDOf(settings);
  return settings.workloadHealth && settings.stageHealth
    ? [{ resource: APPLICATIONS, verbs, cluster, namespaces }]
    : [];
}
