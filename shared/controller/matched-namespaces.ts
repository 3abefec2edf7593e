import type { Config } from "../config/config.ts";
import { clusterConfig } from "../config/lookup.ts";
import { selectorsOf, withMatches, type Matches } from "../config/namespaces.ts";
import type { RecordKey, Records, RecordType } from "../engine/ports.ts";

/** What a cluster's patterns and labels matched when `podless install` last made their Roles. */
export const MATCHED_NAMESPACES: RecordType<Matches> = { name: "matched-namespaces" };

export function matchesKey(cluster: string): RecordKey {
  return { group: cluster, name: "matches" };
}

/**
 * The configuration with the names of one cluster's matched namespaces. They are read each time, because an instance
 * with an older list would stop the runs that another has just started in a new namespace.
 */
export async function configWithMatches(
  { config, records }: { readonly config: Config; readonly records: Pick<Records, "get"> },
  cluster: string,
): Promise<Config> {
  if (selectorsOf(clusterConfig(config, cluster) ?? {}).length === 0) return config;
  return withMatches(config, cluster, (await records.get(MATCHED_NAMESPACES, matchesKey(cluster)))?.value ?? {});
}
