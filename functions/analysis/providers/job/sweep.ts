import { JOBS } from "../../../../shared/cluster/resources.ts";
import { clusterConfig } from "../../../../shared/config/lookup.ts";
import type { Context } from "../../../../shared/engine/reconciler.ts";
import type { AnalysisRun } from "../../../../shared/kinds/analysis-run/kind.ts";
import { keyOf } from "../../../../shared/kinds/run-id.ts";
import { jobSelector } from "./manifest.ts";
import { outcomeOfJob } from "./outcome.ts";

/** Whether the run can have made a Job. */
export function mayHaveJobs({ id, spec, status }: AnalysisRun, { config }: Context): boolean {
  const settings = clusterConfig(config, keyOf(id).cluster);
  const wanted =
    spec.metrics.some(({ provider }) => provider.job) ||
    status.metricResults?.some(({ measurements }) => measurements.at(-1)?.metadata?.["job-name"] !== undefined);
  return settings !== undefined && settings.analysis?.jobs !== false && wanted === true;
}

/** Deletes the Jobs of an ended run that are still going, such as one that a step made before losing its write. */
export async function sweepJobs(run: AnalysisRun, context: Context): Promise<void> {
  const cluster = await context.cluster();
  const { namespace } = keyOf(run.id);
  for await (const job of cluster.list(JOBS, { namespace, labelSelector: jobSelector(run) })) {
    const { name, uid } = job.metadata;
    if (!outcomeOfJob(job)) await cluster.delete(JOBS, { namespace, name }, { uid });
  }
}
