import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition, KubernetesRight } from "../../shared/engine/definition.ts";
import { releaseResources } from "../../shared/helm/release-kinds.ts";
import { STORAGE } from "../../shared/helm/storage.ts";
import { rollbackKind } from "../../shared/kinds/rollback/kind.ts";
import { stageHealthKind } from "../../shared/kinds/stage-health/kind.ts";
import { workloadHealthKind } from "../../shared/kinds/workload-health/kind.ts";
import {
  DAEMON_SETS,
  DEPLOYMENTS,
  EVENTS,
  HELM_RELEASES,
  PODS,
  ROLLOUTS,
  STATEFUL_SETS,
} from "../../shared/kubernetes/resources.ts";
import { applicationRights, readsHelm, sourceNamespaces, workloadReadRights } from "../../shared/workloads/access.ts";
import { REVISION_VERDICTS } from "../../shared/workloads/verdicts.ts";
import { RECENT_ROLLBACKS } from "./records.ts";

export const rollbackDefinition: Definition = {
  name: "rollback",
  timeoutSeconds: 60,
  memoryMb: 1024,
  reconciles: rollbackKind,
  enabled: (cluster) => cluster.workloadHealth !== undefined,
  starts: [workloadHealthKind, stageHealthKind],
  records: { read: [REVISION_VERDICTS], write: [RECENT_ROLLBACKS] },
  // A dry run reads only what judging the release does.
  kubernetes: (cluster) => [
    ...workloadReadRights(cluster),
    ...applicationRights(cluster, ["get"]),
    ...(isDryRun(cluster) ? [] : writeRights(cluster)),
  ],
};

export function isDryRun({ rollback }: ClusterConfig): boolean {
  return rollback?.dryRun ?? true;
}

function writeRights(cluster: ClusterConfig): KubernetesRight[] {
  const namespaces = namespacesOf(cluster);
  return [
    ...[DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS].map((resource): KubernetesRight => ({
      resource,
      verbs: ["patch"],
      namespaces,
    })),
    { resource: ROLLOUTS, subresource: "status", verbs: ["patch"], namespaces },
    // A StatefulSet does not replace a pod that never became Ready.
    { resource: PODS, verbs: ["list", "delete"], namespaces },
    { resource: EVENTS, verbs: ["create"], namespaces },
    ...applicationRights(cluster, ["patch"]),
    ...(readsHelm(cluster) ? helmRights(cluster) : []),
  ];
}

function helmRights(cluster: ClusterConfig): KubernetesRight[] {
  const [namespaces, sources] = [namespacesOf(cluster), sourceNamespaces(cluster)];
  return [
    { resource: HELM_RELEASES, verbs: ["patch"], namespaces: sources },
    ...Object.values(STORAGE).map((resource): KubernetesRight => ({
      resource,
      verbs: ["create", "update"],
      namespaces: sources,
    })),
    ...releaseResources(cluster.rollback?.kinds).map((resource): KubernetesRight => {
      return { resource, verbs: ["get", "create", "patch", "delete"], namespaces };
    }),
  ];
}
