import { isClusterError, type Cluster } from "../../../shared/cluster/cluster.ts";
import { skipAndLog } from "../../../shared/cluster/discover.ts";
import { ANALYSIS_RUNS } from "../../../shared/cluster/resources.ts";
import { clusterConfig, worksIn } from "../../../shared/config/lookup.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import type { RunId } from "../../../shared/kinds/run-id.ts";
import type { ObjectReference } from "../../../shared/kinds/run.ts";
import { isOurs } from "./ours.ts";

/** Stops each suspect run whose object is gone or is no longer ours. A run that never had one is left alone. */
export async function* stopOrphans(
  cluster: Cluster,
  context: Context,
  isSuspect: (id: RunId) => boolean,
): AsyncIterable<RunRequest<never>> {
  for await (const { id } of context.runs.live(analysisRunKind, cluster.name)) {
    if (!isSuspect(id)) continue;
    const run = await context.runs.get(analysisRunKind, id);
    if (!run?.source || run.stop) continue;
    // The object is read again because it may be newer than the list that lacked it.
    const reason = await whyNotOurs(cluster, run.source, context).catch(skipAndLog(context));
    if (reason) yield { action: "stop", id, stop: { cause: "orphaned", message: `stopped because ${reason}` } };
  }
}

async function whyNotOurs(cluster: Cluster, source: ObjectReference, { config }: Context): Promise<string | undefined> {
  const settings = clusterConfig(config, cluster.name);
  if (!settings || !worksIn(settings, source.namespace ?? "")) return "its namespace is no longer in the configuration";
  const object = await cluster.get(ANALYSIS_RUNS, source).catch((error: unknown) => {
    if (isClusterError(error, "NotServed")) return undefined;
    throw error;
  });
  if (object?.metadata.uid !== source.uid || object.metadata.deletionTimestamp) return "its object was deleted";
  return isOurs(object, config) ? undefined : "its object no longer has our label";
}
