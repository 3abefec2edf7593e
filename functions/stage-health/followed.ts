import type { KubernetesObject } from "../../shared/cluster/cluster.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import { ENABLED_LABEL } from "../../shared/config/names.ts";
import type { Watch } from "../../shared/definition.ts";
import { STAGES } from "../../shared/kargo/resources.ts";

/** The Stages that have opted in. */
export function followedStages(cluster: ClusterConfig): Watch {
  return { resource: STAGES, namespaces: namespacesOf(cluster), labels: { [ENABLED_LABEL]: "true" }, status: true };
}

export function isFollowed({ metadata }: KubernetesObject): boolean {
  return metadata.labels?.[ENABLED_LABEL] === "true" && metadata.deletionTimestamp === undefined;
}
