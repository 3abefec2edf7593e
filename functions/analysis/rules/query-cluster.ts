import { refuse } from "../../../shared/base/errors.ts";
import type { Config } from "../../../shared/config/config.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { keyOf } from "../../../shared/kinds/run.ts";

/** Names the cluster whose Services a run's addresses mean, when the run itself lives elsewhere, as Kargo's do. */
export const QUERY_CLUSTER_ANNOTATION = `${PREFIX}query-cluster`;

/** The cluster through which a run's queries go. Throws `InvalidInput` unless that cluster lets this namespace in. */
export function queryClusterOf({ id, annotations }: Pick<AnalysisRun, "id" | "annotations">, config: Config): string {
  const { cluster: home, namespace } = keyOf(id);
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
