import { NAMESPACES, PRIORITY_CLASSES, SECRETS } from "../../shared/cluster/resources.ts";
import type { ClusterConfig, Config } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import { ENABLED_LABEL } from "../../shared/config/names.ts";
import type { AwsRight, Definition, KubernetesRight, Watch } from "../../shared/definition.ts";
import { covers, destinations } from "../../shared/http/egress.ts";
import { egressAwsRights, egressKubernetesRights } from "../../shared/http/rights.ts";
import { recommendationRunKind } from "../../shared/kinds/recommendation-run.ts";
import { CONSTRAINT_RESOURCES } from "../../shared/scaling/facts.ts";
import { CLUSTER_FACTS, COVERAGE, NAMESPACE_CONSTRAINTS, RECOMMENDATIONS } from "../../shared/scaling/records.ts";
import { USAGE } from "./usage.ts";

/** It only reads a cluster, and reads no pod. */
export const recommenderDefinition: Definition = {
  name: "recommender",
  timeoutSeconds: 240,
  memoryMb: 512,
  reconciles: recommendationRunKind,
  enabled: (cluster) => cluster.podScaler !== undefined,
  records: { write: [USAGE, COVERAGE, RECOMMENDATIONS, NAMESPACE_CONSTRAINTS, CLUSTER_FACTS] },
  kubernetes: kubernetesRights,
  watches: watched,
  aws: awsRights,
};

/** All that the webhook's facts are drawn from. */
export function watched(cluster: ClusterConfig): Watch[] {
  return [
    { resource: NAMESPACES, namespaces: ["*"], labels: { [ENABLED_LABEL]: "true" } },
    ...CONSTRAINT_RESOURCES.map((resource) => ({ resource, namespaces: namespacesOf(cluster) })),
    ...(cluster.podScaler?.profile === "ci" ? [{ resource: PRIORITY_CLASSES, namespaces: ["*"] }] : []),
  ];
}

function kubernetesRights(cluster: ClusterConfig): KubernetesRight[] {
  const { namespace, name } = cluster.podScaler?.prometheus?.secret ?? {};
  const verbs = ["get", "list", "watch"] as const;
  return [
    ...watched(cluster).map(({ resource, namespaces }) => ({ resource, namespaces, verbs })),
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

/** Of all that a cluster's runs may reach, it needs only its Prometheus. */
function withOwnEgress(cluster: ClusterConfig): ClusterConfig {
  const address = cluster.podScaler?.prometheus?.address;
  const egress = cluster.egress.filter((entry) =>
    destinations([entry]).some((listed) => address !== undefined && covers(listed, new URL(address), "default")),
  );
  return { ...cluster, egress };
}
