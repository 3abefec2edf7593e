import type { ClusterConfig, Config } from "../config/config.ts";
import type { Definition, KubernetesRight, NamespaceScope, Watch } from "../definition.ts";

/** All of a function's rights in one cluster, including those for its work on other clusters. */
export function rightsIn(config: Config, definition: Definition, cluster: string): KubernetesRight[] {
  // To RBAC an empty list of names means every name, which is the opposite of what it says.
  return scopedTo(config, definition, cluster, definition.kubernetes).filter(({ names }) => names?.length !== 0);
}

/** All that a function watches in one cluster, likewise. */
export function watchesIn(config: Config, definition: Definition, cluster: string): Watch[] {
  return scopedTo(config, definition, cluster, definition.watches);
}

/** Whether the function needs credentials for this cluster at all. */
export function needsCluster(config: Config, definition: Definition, cluster: string): boolean {
  return rightsIn(config, definition, cluster).length > 0;
}

function scopedTo<Placed extends NamespaceScope>(
  config: Config,
  definition: Definition,
  cluster: string,
  wanted: ((cluster: ClusterConfig, config: Config) => readonly Placed[]) | undefined,
): Placed[] {
  return Object.entries(config.clusters)
    .filter(([, settings]) => definition.enabled(settings))
    .flatMap(([name, settings]) =>
      (wanted?.(settings, config) ?? []).filter((place) => (place.cluster ?? name) === cluster),
    )
    .filter(({ namespaces }) => namespaces.length > 0);
}

/** One entry for each request that it takes to cover a place. `undefined` is the request for all namespaces. */
export function namespacesToQuery(
  resource: { readonly namespaced: boolean },
  namespaces: readonly string[],
): (string | undefined)[] {
  return !resource.namespaced || namespaces.includes("*") ? [undefined] : [...new Set(namespaces)];
}
