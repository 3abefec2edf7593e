import type { Resource } from "../../../shared/cluster/cluster.ts";
import type { ClusterConfig } from "../../../shared/config/config.ts";
import type { KubernetesRight, Watch } from "../../../shared/definition.ts";
import { STORAGE } from "../../../shared/helm/storage.ts";
import { STAGES } from "../../../shared/kargo/resources.ts";
import { triggerSourceOf, type TriggerSource } from "../../../shared/kinds/verification/trigger.ts";

export function resourceOf(source: TriggerSource): Resource {
  return source.kind === "Stage" ? STAGES : STORAGE[source.driver];
}

/** A release's revisions have names that nobody knows in advance, so its storage is listed, by metadata only. */
export function sourceRights(cluster: ClusterConfig): KubernetesRight[] {
  return sourceWatches(cluster).map(({ resource, namespaces }) => ({
    resource,
    namespaces,
    verbs: resource === STAGES ? ["get", "list", "watch"] : ["list", "watch"],
  }));
}

export function sourceWatches({ verification }: ClusterConfig): Watch[] {
  const sources = (verification?.triggers ?? []).flatMap((trigger) => triggerSourceOf(trigger) ?? []);
  return [...new Set(sources.map(resourceOf))].map((resource) => {
    const homes = sources.filter((source) => resourceOf(source) === resource).map(({ namespace }) => namespace);
    const namespaces = [...new Set(homes)];
    return resource === STAGES
      ? { resource, namespaces, status: true }
      : { resource, namespaces, labels: { owner: "helm" } };
  });
}
