import { isClusterError } from "../../shared/cluster/cluster.ts";
import { ANALYSIS_RUNS } from "../../shared/cluster/resources.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import type { AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { earliest, SECOND, type Instant } from "../../shared/units/time.ts";
import { analysisDefinition } from "./definition.ts";
import { isOwnerNotified } from "./objects/announce.ts";
import { isOurs } from "./objects/ours.ts";
import { hasExpired, deleteIfUnchanged } from "./objects/remove.ts";
import { mayHaveJobs, sweepJobs } from "./providers/job/sweep.ts";
import { ttlEnd } from "./rules/ttl.ts";

type CleanupTimes = Pick<Step<AnalysisStatus>, "wakeAt" | "expireAt">;

/** What is left to do for a run that is ending with this step. */
export async function scheduleCleanup(run: AnalysisRun, context: Context): Promise<CleanupTimes> {
  if (!mayHaveJobs(run, context)) return cleanupTimes(run, context);
  // A stop is stored already, and whoever asked for it may not stay for another step. If this fails, that step reports it.
  if (run.stop) await sweepJobs(run, context).catch(() => undefined);
  return { ...cleanupTimes(run, context), wakeAt: context.now() };
}

/** The step of a run that has ended: it removes Jobs that outlived it, and its object when `ttlStrategy` says so. */
export async function cleanUpEndedRun(run: AnalysisRun, context: Context): Promise<Step<AnalysisStatus>> {
  // Worked out first, so that a time which passes during this step is not missed.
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

/** If the verdict has not reached the object and its owner yet, a later resync does this. */
async function removeExpired({ source }: AnalysisRun, context: Context): Promise<void> {
  if (!source) return;
  try {
    const cluster = await context.cluster();
    const object = await cluster.get(ANALYSIS_RUNS, source);
    if (object?.metadata.uid !== source.uid || !isOurs(object, context.config)) return;
    if (isOwnerNotified(object) && hasExpired(object, context.now())) await deleteIfUnchanged(cluster, object.metadata);
  } catch (error) {
    if (!isClusterError(error, "NotServed")) throw error;
  }
}
