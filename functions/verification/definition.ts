import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition, KubernetesRight, Watch } from "../../shared/engine/definition.ts";
import { STORAGE } from "../../shared/helm/storage.ts";
import { verificationKind } from "../../shared/kinds/verification/kind.ts";
import { KIND_OF_STEP } from "../../shared/kinds/verification/plan.ts";
import { triggerSourceOf, type TriggerSource } from "../../shared/kinds/verification/spec.ts";
import type { Resource } from "../../shared/kubernetes/cluster.ts";
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES, STAGES } from "../../shared/kubernetes/resources.ts";
import { LATEST } from "./records.ts";

const CHILDREN = Object.values(KIND_OF_STEP);

export const verificationDefinition: Definition = {
  name: "verification",
  timeoutSeconds: 60,
  memoryMb: 512,
  reconciles: verificationKind,
  enabled: (cluster) => CHILDREN.some(({ capability }) => capability && cluster[capability] !== undefined),
  starts: CHILDREN,
  records: { write: [LATEST] },
  kubernetes: (cluster) => [...templateRights(cluster), ...sourceRights(cluster)],
  watches: sourceWatches,
};

function templateRights(cluster: ClusterConfig): KubernetesRight[] {
  if (!cluster.analysis) return [];
  return [
    { resource: ANALYSIS_TEMPLATES, verbs: ["get"], namespaces: namespacesOf(cluster) },
    { resource: CLUSTER_ANALYSIS_TEMPLATES, verbs: ["get"], namespaces: ["*"] },
  ];
}

export function resourceOf(source: TriggerSource): Resource {
  return source.kind === "Stage" ? STAGES : STORAGE[source.driver];
}

/** A release's revisions have names that nobody knows in advance, so its storage is listed. */
function sourceRights(cluster: ClusterConfig): KubernetesRight[] {
  return sourceWatches(cluster).map(({ resource, namespaces }) => ({
    resource,
    namespaces,
    verbs: resource === STAGES ? ["get", "list", "watch"] : ["list", "watch"],
  }));
}

function sourceWatches({ verification }: ClusterConfig): Watch[] {
  const sources = (verification?.triggers ?? []).flatMap((trigger) => triggerSourceOf(trigger) ?? []);
  return [...new Set(sources.map(resourceOf))].map((resource) => {
    const homes = sources.filter((source) => resourceOf(source) === resource).map(({ namespace }) => namespace);
    const namespaces = [...new Set(homes)];
    return resource === STAGES
      ? { resource, namespaces, status: true }
      : { resource, namespaces, labels: { owner: "helm" } };
  });
}
