import type { ClusterConfig, Config } from "./config.ts";

/** `name` may come from anyone, so "constructor" must not find anything. */
export function clusterConfig(config: Config, name: string): ClusterConfig | undefined {
  return Object.hasOwn(config.clusters, name) ? config.clusters[name] : undefined;
}

/** As a `Place` takes them: `["*"]` for all. */
export function namespacesOf(cluster: ClusterConfig): readonly string[] {
  return cluster.namespaces === undefined || cluster.namespaces.includes("*") ? ["*"] : cluster.namespaces;
}

export function worksIn(cluster: ClusterConfig, namespace: string): boolean {
  return namespacesOf(cluster).some((listed) => listed === "*" || listed === namespace);
}
