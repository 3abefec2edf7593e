import type { Resource } from "../../shared/cluster/cluster.ts";
import { SECRETS } from "../../shared/cluster/resources.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import { ENABLED_LABEL } from "../../shared/config/names.ts";
import type { Watch } from "../../shared/definition.ts";

export const HELM_RELEASES: Resource = {
  apiVersion: "helm.toolkit.fluxcd.io/v2",
  kind: "HelmRelease",
  plural: "helmreleases",
  namespaced: true,
};

export const OPTED_IN = { [ENABLED_LABEL]: "true" };

/** Where HelmReleases and release storage are read. */
export function sourceNamespaces(cluster: ClusterConfig): string[] {
  return [...namespacesOf(cluster), ...(cluster.helmTest?.crossNamespaceFrom ?? [])];
}

/** Whether what is written in one namespace may have hooks run in another. */
export function mayReach(cluster: ClusterConfig, from: string, to: string): boolean {
  return from === to || cluster.helmTest?.crossNamespaceFrom?.includes(from) === true;
}

export function optedInHelmReleases(cluster: ClusterConfig): Watch {
  return { resource: HELM_RELEASES, namespaces: sourceNamespaces(cluster), labels: OPTED_IN, status: true };
}

/** Only `serve` follows these, by their metadata. The change feed leaves Secrets out, and a tick finds them. */
export function deployedRevisions(cluster: ClusterConfig): Watch {
  return { resource: SECRETS, namespaces: namespacesOf(cluster), labels: { owner: "helm", status: "deployed" } };
}
