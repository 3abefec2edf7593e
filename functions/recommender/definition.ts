import type { ClusterConfig, Config } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import { enabledLabels } from "../../shared/controller/ownership.ts";
import { covers, destinations } from "../../shared/egress/destinations.ts";
import { egressAwsRights, egressKubernetesRights } from "../../shared/egress/rights.ts";
import type { AwsRight, Definition, KubernetesRight, Watch } from "../../shared/engine/definition.ts";
import { recommendationRunKind } from "../../shared/kinds/recommendation-run/kind.ts";
import { NAMESPACES, PRIORITY_CLASSES, SECRETS } from "../../shared/kubernetes/resources.ts";
import { CONSTRAINT_RESOURCES } from "../../shared/right-sizing/constraints.ts";
import { CLUSTER_FACTS, COVERAGE, NAMESPACE_CONSTRAINTS, RECOMMENDATIONS } from "../../shared/right-sizing/records.ts";
import { USAGE } from "./records.ts";

/** It only reads a cluster, and reads no pod. */
export const recommenderDefinition: Definition = {
  name: "recommender",
  timeoutSeconds: 240,
  memoryMb: 512,
  // One step can take most of the memory.
  batchSize: 1,
  reconciles: recommendationRunKind,
  enabled: (cluster) => cluster.podScaler !== undefined,
  records: { write: [USAGE, COVERAGE, RECOMMENDATIONS, NAMESPACE_CONSTRAINTS, CLUSTER_FACTS] },
  kubernetes: kubernetesRights,
  watches: watched,
  aws: awsRights,
};

/** The objects that the webhook's constraints are read from. */
export function watched(cluster: ClusterConfig, config: Config): Watch[] {
  return [
    { resource: NAMESPACES, namespaces: ["*"], labels: enabledLabels(config) },
    ...CONSTRAINT_RESOURCES.map((resource) => ({ resource, namespaces: namespacesOf(cluster) })),
    ...(cluster.podScaler?.profile === "ci" ? [{ resource: PRIORITY_CLASSES, namespaces: ["*"] }] : []),
  ];
}

function kubernetesRights(cluster: ClusterConfig, config: Config): KubernetesRight[] {
  const { namespace, name } = cluster.podScaler?.prometheus?.secret ?? {};
  const verbs = ["get", "list", "watch"] as const;
  return [
    ...watched(cluster, config).map(({ resource, namespaces }) => ({ resource, namespaces, verbs })),
    ...(namespace && name
      ? [{ resource: SECRETS, verbs: ["get"] as const, namespaces: [namespace], names: [name] }]
      : []),
    ...egressKubernetesRights(withOwnEgress(cluster)),
  ];
}

function awsRights(config: Config): AwsRight[] {
  const clusters = Object.entries(config.clusters).map(([name, cluster]) => [name, withOwnEgress(cluster)] as const);
  return egressAwsRights({ ...config, egress: [], clusters: Object.fromEntries(clusters) });
}

/** Narrows a cluster's `egress` to its Prometheus, which is all that the recommender calls. */
function withOwnEgress(cluster: ClusterConfig): ClusterConfig {
  const address = cluster.podScaler?.prometheus?.address;
  const egress = cluster.egress.filter((entry) =>
    destinations([entry]).some((listed) => address !== undefined && covers(listed, new URL(address), "default")),
  );
  return { ...cluster, egress };
}
