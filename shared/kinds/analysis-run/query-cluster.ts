import { refuse } from "../../base/errors.ts";
import type { Config } from "../../config/config.ts";
import { clusterConfig } from "../../config/lookup.ts";
import { PREFIX } from "../../config/names.ts";
import type { Placement } from "../kind.ts";

/** Names the cluster whose Services a run's addresses mean, when the run itself lives elsewhere, as Kargo's do. */
export const QUERY_CLUSTER_ANNOTATION = `${PREFIX}query-cluster`;

/** The cluster through which a run's queries go. Throws `InvalidInput` unless that cluster lets this namespace in. */
export function queryClusterOf(
  { cluster: home, namespace }: Placement,
  annotations: Readonly<Record<string, string>> | undefined,
  config: Config,
): string {
  const wanted = annotations?.[QUERY_CLUSTER_ANNOTATION] ?? home;
  const guests = clusterConfig(config, wanted)?.analysis?.queriesFrom ?? [];
  const allowed = guests.some(
    ({ cluster, namespaces }) => cluster === home && (namespaces.includes("*") || namespaces.includes(namespace)),
  );
  if (wanted === home || allowed) return wanted;
  // The same words whether or not there is such a cluster: which ones exist is not this namespace's business.
  const message = `no cluster ${JSON.stringify(wanted)} lists namespace "${namespace}" of cluster "${home}" under analysis.queriesFrom`;
  return refuse(["metadata", "annotations", QUERY_CLUSTER_ANNOTATION], message);
}
