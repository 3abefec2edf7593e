import type { KubernetesObject, OwnerReference } from "../../../shared/cluster/cluster.ts";
import { ANALYSIS_RUNS, groupOf } from "../../../shared/cluster/resources.ts";
import type { ClusterConfig, Config } from "../../../shared/config/config.ts";
import { namespacesOf } from "../../../shared/config/lookup.ts";
import type { Watch } from "../../../shared/definition.ts";
import { INSTANCE_LABEL } from "../../../shared/kinds/analysis-run/ownership.ts";
import type { ObjectReference } from "../../../shared/kinds/run.ts";

/** The AnalysisRun objects that one installation looks after in a cluster. */
export function labelledAnalysisRuns(cluster: ClusterConfig, { instanceId }: Config): Watch {
  return { resource: ANALYSIS_RUNS, namespaces: namespacesOf(cluster), labels: { [INSTANCE_LABEL]: instanceId } };
}

/** Whether we may touch the object. One that is being deleted is left alone, as Argo leaves it. */
export function isOurs({ metadata }: KubernetesObject, { instanceId }: Config): boolean {
  return metadata.labels?.[INSTANCE_LABEL] === instanceId && metadata.deletionTimestamp === undefined;
}

export function identityOf({ metadata: { namespace, name, uid } }: KubernetesObject): ObjectReference {
  return { apiVersion: ANALYSIS_RUNS.apiVersion, kind: ANALYSIS_RUNS.kind, namespace, name, uid };
}

/** The Rollout or Experiment that made the object, if one did. */
export function argoOwnerOf({ metadata }: KubernetesObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(
    (owner) =>
      owner.controller && groupOf(owner) === groupOf(ANALYSIS_RUNS) && ["Rollout", "Experiment"].includes(owner.kind),
  );
}
