import { digest } from "../../shared/base/digest.ts";
import { InvalidInput } from "../../shared/base/errors.ts";
import { DAY, MINUTE, timestamp, type Instant } from "../../shared/base/time.ts";
import { suggestion } from "../../shared/base/validation.ts";
import { clusterConfig, namespacesOf } from "../../shared/config/lookup.ts";
import type { PodScalerConfig, PrometheusConfig } from "../../shared/config/pod-scaler.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import type { RecommendationRun } from "../../shared/kinds/recommendation-run/kind.ts";
import type {
  RecommendationCounts,
  RecommendationProgress,
  RecommendationStatus,
} from "../../shared/kinds/recommendation-run/status.ts";
import { keyOf, stoppedStatus, type RunStatus } from "../../shared/kinds/run.ts";
import { COVERAGE, soleKey } from "../../shared/right-sizing/records.ts";
import { policyOf, recommenderSettings, type RecommenderSettings } from "../../shared/right-sizing/settings.ts";
import { labelsRead } from "../../shared/right-sizing/workload.ts";
import { digestSome, MAX_POINTS_PER_STEP, pointsOf } from "./digest.ts";
import { METRICS } from "./prometheus/promql.ts";
import { isQueryTooLarge, isQueryTooSlow, type OpenUsageSource } from "./prometheus/source.ts";
import { fetchNamespaces, fetchWorkloadPods, refuseSeveralClusters } from "./prometheus/workloads.ts";
import { publishSome } from "./publish.ts";

/** The newest samples may not have been scraped or forwarded yet, and no time is read twice. */
const SETTLING = 2 * MINUTE;
/** The most instants in a window. */
const MAX_WINDOW_POINTS = 1440;
/** There are a dozen of these runs a day, and only the last few are of interest. */
const KEEP_RUN = 2 * DAY;

type Digesting = Extract<RecommendationProgress, { stage: "digesting" }>;

interface RecommenderJob {
  readonly cluster: string;
  readonly namespaces: readonly string[];
  readonly config: PodScalerConfig;
  readonly prometheus: PrometheusConfig;
  readonly method: RecommenderSettings;
  readonly context: Context;
}

/** Reads the usage that is not yet covered, one window and one batch of workloads for each step. Then it recommends. */
export async function step(
  { id, stop, status }: RecommendationRun,
  context: Context,
  open: OpenUsageSource,
): Promise<Step<RecommendationStatus>> {
  const end = (verdict: RunStatus, counts = status.counts): Step<RecommendationStatus> => ({
    status: { ...verdict, counts },
    expireAt: context.now() + KEEP_RUN,
  });
  const goOn = (progress: RecommendationProgress, counts: RecommendationCounts): Step<RecommendationStatus> => ({
    status: { phase: "Running", progress, counts },
    wakeAt: context.now(),
  });

  if (stop) return end(stoppedStatus(stop));
  const job = jobFor(keyOf(id).cluster, context);
  if (!job) return end({ phase: "Error", message: "the cluster's configuration has no podScaler.prometheus" });

  const progress = status.progress ?? (await begin(job));
  if (progress.stage === "digesting") {
    try {
      const { next, samples = 0 } = await digestWindow(progress, job, open);
      return goOn(next, added(status.counts, { samples }));
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      return end({ phase: "Error", message: error.message });
    }
  }
  const { after, events, counts: more } = await publishSome(id, progress.after, job.method, context);
  const counts = added(status.counts, more);
  if (after !== undefined) return { ...goOn({ ...progress, after }, counts), events };
  if (counts.workloads > 0) return { ...end(verdictOf(counts), counts), events };
  return end({ phase: "Inconclusive", message: await explainNoUsage(job, open) }, counts);
}

function jobFor(cluster: string, context: Context): RecommenderJob | undefined {
  const settings = clusterConfig(context.config, cluster);
  const config = settings?.podScaler;
  if (!settings || !config?.prometheus) return undefined;
  const { prometheus } = config;
  return {
    cluster,
    namespaces: namespacesOf(settings),
    config,
    prometheus,
    method: recommenderSettings(config),
    context,
  };
}

async function begin(job: RecommenderJob): Promise<RecommendationProgress> {
  const { cluster, method, context } = job;
  const coverage = (await context.records.get(COVERAGE, soleKey(cluster)))?.value;
  const aligned = (at: Instant): Instant => Math.floor(at / method.resolution) * method.resolution;
  const until = aligned(context.now() - SETTLING);
  const since = aligned(Math.max(until - method.history, coverage?.basis === basisOf(job) ? coverage.until : 0));
  return windowFrom(since, Infinity, { since: timestamp(since), until: timestamp(until) }, method);
}

/** Other settings may select other workloads, so after a change the history is read again for the new ones. */
function basisOf({ namespaces, config, prometheus: { address, labels } }: RecommenderJob): string {
  return digest([JSON.stringify([namespaces, labelsRead(policyOf(config)), address, labels])], 16);
}

function windowFrom(
  from: Instant,
  length: number,
  { since, until }: Pick<Digesting, "since" | "until">,
  { resolution }: RecommenderSettings,
): RecommendationProgress {
  const instants = Math.min(Math.ceil(length / resolution), MAX_WINDOW_POINTS);
  const to = Math.min(from + instants * resolution, Date.parse(until));
  if (to - from < resolution) return { stage: "recommending" };
  return { stage: "digesting", since, until, from: timestamp(from), to: timestamp(to) };
}

async function digestWindow(
  progress: Digesting,
  job: RecommenderJob,
  open: OpenUsageSource,
): Promise<{ readonly next: RecommendationProgress; readonly samples?: number }> {
  const { cluster, namespaces, config, prometheus, method, context } = job;
  const window = { from: Date.parse(progress.from), to: Date.parse(progress.to) };
  const length = window.to - window.from;
  const canShrink = length >= 2 * method.resolution;
  const source = await open(cluster, prometheus, context);
  // Workloads that have had the whole window already skip its first half, so no sample counts twice.
  const halved = { next: windowFrom(window.from, length / 2, progress, method) };
  try {
    if (progress.after === undefined) await refuseSeveralClusters(source, window, namespaces);
    const seen = await fetchWorkloadPods(source, window, namespaces, policyOf(config));
    if (canShrink && seen.some((pods) => pointsOf(pods, window, method) > MAX_POINTS_PER_STEP)) return halved;

    const left = seen.filter(({ workload }) => workload.key > (progress.after ?? ""));
    const { done, samples } = await digestSome(left, { cluster, source, window, method, context });
    if (done < left.length) return { next: { ...progress, after: left[done - 1]?.workload.key }, samples };
    await cover(window.to, job);
    return { next: windowFrom(window.to, 2 * length, progress, method), samples };
  } catch (error) {
    if (canShrink && (isQueryTooLarge(error) || isQueryTooSlow(error))) return halved;
    throw error;
  }
}

/** The coverage record only saves work, so a conflict is ignored. */
async function cover(until: Instant, job: RecommenderJob): Promise<void> {
  const [{ records }, key, basis] = [job.context, soleKey(job.cluster), basisOf(job)];
  const stored = await records.get(COVERAGE, key);
  if (stored?.value.basis === basis && stored.value.until >= until) return;
  await records.put(COVERAGE, key, { until, basis }, { expected: stored?.revision });
}

function added(counts: RecommendationCounts, more: Partial<RecommendationCounts>): RecommendationCounts {
  const sum = (name: keyof RecommendationCounts): number => counts[name] + (more[name] ?? 0);
  return {
    samples: sum("samples"),
    workloads: sum("workloads"),
    recommended: sum("recommended"),
    changed: sum("changed"),
    forgotten: sum("forgotten"),
  };
}

/** A misspelt namespace is likelier than missing metrics, if other namespaces have pods. */
async function explainNoUsage(job: RecommenderJob, open: OpenUsageSource): Promise<string> {
  const { cluster, namespaces, prometheus, method, context } = job;
  const [now, [first = "*"]] = [context.now(), namespaces];
  const window = { from: now - Math.min(method.history, DAY), to: now };
  const known = namespaces.includes("*") ? [] : await fetchNamespaces(await open(cluster, prometheus, context), window);
  return known.length > 0 && !namespaces.some((name) => known.includes(name))
    ? `Prometheus has no pod in the namespace "${namespaces.join('" or "')}".${suggestion(first, known)}`
    : `Prometheus has no workload's usage. It needs ${METRICS.owner}, ${METRICS.cpu} and ${METRICS.memory}`;
}

function verdictOf({ workloads, recommended }: RecommendationCounts): RunStatus {
  const message = `${recommended} of ${workloads} workloads have enough data for a recommendation`;
  return { phase: recommended > 0 ? "Successful" : "Inconclusive", message };
}
