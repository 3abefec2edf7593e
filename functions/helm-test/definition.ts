import { CONFIG_MAPS, EVENTS, NAMESPACES, PODS, SECRETS } from "../../shared/cluster/resources.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition, KubernetesRight } from "../../shared/definition.ts";
import { hookResources } from "../../shared/helm/hook-kinds.ts";
import { helmTestKind } from "../../shared/kinds/helm-test/kind.ts";
import { RELEASE_LOCKS, TEST_RECORDS } from "./records.ts";
import { deployedRevisions, HELM_RELEASES, optedInHelmReleases, sourceNamespaces } from "./scope.ts";

export const helmTestDefinition: Definition = {
  name: "helm-test",
  timeoutSeconds: 60,
  memoryMb: 1024,
  reconciles: helmTestKind,
  enabled: (cluster) => cluster.helmTest !== undefined,
  records: { read: [RELEASE_LOCKS, TEST_RECORDS], write: [RELEASE_LOCKS, TEST_RECORDS] },
  kubernetes: kubernetesRights,
  watches: (cluster) => [optedInHelmReleases(cluster), deployedRevisions(cluster)],
};

function kubernetesRights(cluster: ClusterConfig): KubernetesRight[] {
  const { kinds, writeBack = true } = cluster.helmTest ?? {};
  const namespaces = namespacesOf(cluster);
  const sources = sourceNamespaces(cluster);
  const onStorage: KubernetesRight["verbs"] = writeBack ? ["get", "list", "update"] : ["get", "list"];
  return [
    { resource: HELM_RELEASES, verbs: ["get", "list", "watch", "patch"], namespaces: sources },
    { resource: SECRETS, verbs: onStorage, namespaces: sources },
    { resource: SECRETS, verbs: ["watch"], namespaces },
    { resource: CONFIG_MAPS, verbs: onStorage, namespaces: sources },
    { resource: EVENTS, verbs: ["create"], namespaces: sources },
    namespaces.includes("*")
      ? { resource: NAMESPACES, verbs: ["get", "list"], namespaces }
      : { resource: NAMESPACES, verbs: ["get"], namespaces: ["*"], names: namespaces },
    ...hookResources(kinds).map((resource): KubernetesRight => {
      return { resource, verbs: ["get", "create", "delete"], namespaces };
    }),
    { resource: PODS, verbs: ["list"], namespaces },
    { resource: PODS, subresource: "log", verbs: ["get"], namespaces },
  ];
}
