import { suggestion } from "../base/validation.ts";
import { ClusterError } from "../kubernetes/errors.ts";
import type { ClusterConfig, Config } from "./config.ts";

/** `name` may come from anyone, so "constructor" must not find anything. */
export function clusterConfig(config: Config, name: string): ClusterConfig | undefined {
  return Object.hasOwn(config.clusters, name) ? config.clusters[name] : undefined;
}

/** The namespaces that podless works in, where `["*"]` means all. */
export function namespacesOf(cluster: ClusterConfig): readonly string[] {
  return cluster.namespaces === undefined || cluster.namespaces.includes("*") ? ["*"] : cluster.namespaces;
}

export function worksIn(cluster: ClusterConfig, namespace: string): boolean {
  return namespacesOf(cluster).some((listed) => listed === "*" || listed === namespace);
}

export function requireCluster(config: Config, name: string): ClusterConfig {
  const cluster = clusterConfig(config, name);
  if (cluster) return cluster;
  const hint = suggestion(name, Object.keys(config.clusters));
  throw new ClusterError(name, "NotConfigured", `is not in the configuration.${hint}`);
}

export const DEFAULT_ARGO_CD_NAMESPACE = "argocd";

/** Where the Applications of a cluster's Stages are. */
export interface ArgoCD {
  /** Absent if Argo CD runs in the same cluster as the Stages. */
  readonly cluster?: string;
  readonly namespace: string;
  /** Every namespace that may hold Applications, where "*" means any. */
  readonly namespaces: readonly string[];
  readonly refresh: boolean;
}

export function argoCDOf(settings: ClusterConfig): ArgoCD {
  const given = settings.stageHealth?.argoCD ?? {};
  const { cluster, namespace = DEFAULT_ARGO_CD_NAMESPACE, refresh = false } = given;
  const others = given.applicationNamespaces ?? (cluster === undefined ? namespacesOf(settings) : []);
  const namespaces = others.includes("*") ? ["*"] : [...new Set([namespace, ...others])];
  return { cluster, namespace, namespaces, refresh };
}
