import { requireCluster } from "../../../shared/config/lookup.ts";
import { OWN_NAMESPACE } from "../../../shared/config/names.ts";
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import * as types from "../../../shared/kubernetes/resources.ts";
import type { ClusterInstallation, ClusterManifest } from "./manifest.ts";
import { functionRoles, loginAccount } from "./rbac.ts";
import { changeFeed, podScaler } from "./webhooks.ts";

/** `rbac` holds no token and needs no stack. `webhooks` holds the cluster's token. */
export const PARTS = ["rbac", "webhooks"] as const;
export type Part = (typeof PARTS)[number];

const MAKERS: Readonly<Record<Part, readonly ((installation: ClusterInstallation) => ClusterManifest[])[]>> = {
  rbac: [loginAccount, functionRoles],
  webhooks: [changeFeed, podScaler],
};

/** Where `doctor` looks for what each part has left in a cluster. */
export const TYPES: Readonly<Record<Part, readonly Resource[]>> = {
  rbac: [types.SERVICE_ACCOUNTS, types.ROLES, types.ROLE_BINDINGS, types.CLUSTER_ROLES, types.CLUSTER_ROLE_BINDINGS],
  webhooks: [types.VALIDATING_WEBHOOKS, types.MUTATING_WEBHOOKS, types.PRIORITY_CLASSES],
};

/** All that a cluster needs, in an order that `kubectl apply` can follow. */
export function manifestsFor(installation: ClusterInstallation, parts: readonly Part[] = PARTS): ClusterManifest[] {
  requireCluster(installation.config, installation.cluster);
  const manifests = parts.flatMap((part) => MAKERS[part].flatMap((make) => make(installation)));
  // Installations share the namespace, so it has no label by which one of them would remove it.
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: OWN_NAMESPACE } };
  return manifests.some(({ metadata }) => metadata.namespace === OWN_NAMESPACE) ? [namespace, ...manifests] : manifests;
}
