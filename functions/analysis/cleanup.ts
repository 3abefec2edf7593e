import { earliest, SECOND, type Instant } from "../../shared/base/time.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { claimantOf } from "../../shared/controller/claim.ts";
import { jobState } from "../../shared/controller/pod-status.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import type { AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, keyOf } from "../../shared/kinds/run.ts";
import { ifServed } from "../../shared/kubernetes/errors.ts";
import { ANALYSIS_RUNS, JOBS } from "../../shared/kubernetes/resources.ts";
import { analysisDefinition } from "./definition.ts";
import { isOwnerNotified } from "./mirror.ts";
import { deleteIfUnchanged, hasExpired, isOurs, readStatus, ttlEnd } from "./object.ts";
import { jobSelector } from "./providers/job-manifest.ts";

type CleanupTimes = Pick<Step<AnalysisStatus>, "wakeAt" | "expireAt">;

/** Schedules the clean-up of a run that gets its verdict in this step. */
export async function scheduleCleanup(run: AnalysisRun, context: Context): Promise<CleanupTimes> {
  if (!mayHaveJobs(run, context)) return cleanupTimes(run, context);
  // A stop is already stored, so its Jobs can go before the verdict is. If this fails, the clean-up step retries.
  if (run.stop) await sweepJobs(run, context).catch(() => undefined);
  return { ...cleanupTimes(run, context), wakeAt: context.now() };
}

/** The step of a run that has ended: it removes Jobs that outlived it, and its object when `ttlStrategy` says so. */
export async function cleanUpEndedRun(run: AnalysisRun, context: Context): Promise<Step<AnalysisStatus>> {
  // The times are computed first, so that one which passes during this step is not missed.
  const later = cleanupTimes(run, context);
  if (mayHaveJobs(run, context)) await sweepJobs(run, context);
  if ((ttlEnd(run.spec, run.status) ?? Infinity) <= context.now()) await removeExpired(run, context);
  return { status: run.status, ...later };
}

/** `ttlStrategy` deletes a run's object, and the run stays as its history. A run with no object expires itself. */
function cleanupTimes(run: AnalysisRun, context: Context): CleanupTimes {
  const now = context.now();
  const end = ttlEnd(run.spec, run.status);
  // Until then a step that began before the verdict may still make a Job.
  const lastSweep = (run.endedAt ?? now) + analysisDefinition.timeoutSeconds * SECOND;
  const wakes: (Instant | undefined)[] = [run.source && end, mayHaveJobs(run, context) ? lastSweep : undefined];
  return {
    wakeAt: earliest(wakes.filter((at) => at !== undefined && at > now)),
    expireAt: run.source ? undefined : end,
  };
}

/** Deletes the run's expired object. If its owner has not been notified yet, a later resync does that instead. */
async function removeExpired({ source }: AnalysisRun, context: Context): Promise<void> {
  if (!source) return;
  const cluster = await context.cluster();
  const object = await ifServed(cluster.get(ANALYSIS_RUNS, source));
  if (object?.metadata.uid !== source.uid || !isOurs(object, await claimantOf(context))) return;
  if (isOwnerNotified(object) && hasExpired(object, context.now())) await deleteIfUnchanged(cluster, object.metadata);
}

/** Whether the run can have made a Job. */
function mayHaveJobs({ id, spec, status }: AnalysisRun, { config }: Context): boolean {
  const settings = clusterConfig(config, keyOf(id).cluster);
  const wanted =
    spec.metrics.some(({ provider }) => provider.job) ||
    status.metricResults?.some(({ measurements }) => measurements.at(-1)?.metadata?.["job-name"] !== undefined);
  return settings !== undefined && settings.analysis?.jobs !== false && wanted === true;
}

/** Deletes the Jobs of an ended run that are still going, such as one that a step made before losing its write. */
async function sweepJobs(run: AnalysisRun, context: Context): Promise<void> {
  const cluster = await context.cluster();
  const { namespace } = keyOf(run.id);
  if (await isTakenOver(run, context)) return;
  for await (const job of cluster.list(JOBS, { namespace, labelSelector: jobSelector(run) })) {
    const { name, uid } = job.metadata;
    if (jobState(job).phase === "Running") await cluster.delete(JOBS, { namespace, name }, { uid });
  }
}

/** Whether the run's object is still being measured, by Argo or by another installation. Its Jobs are then theirs. */
async function isTakenOver({ source }: AnalysisRun, context: Context): Promise<boolean> {
  const object = source && (await ifServed((await context.cluster()).get(ANALYSIS_RUNS, source)));
  if (!object || object.metadata.uid !== source.uid || isVerdict(readStatus(object).phase)) return false;
  return !isOurs(object, await claimantOf(context));
}
