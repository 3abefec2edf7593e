import { allOf, inBatches, mapConcurrently } from "../../shared/base/concurrency.ts";
import { SECOND } from "../../shared/base/time.ts";
import { sameJson } from "../../shared/engine/item.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { Stored } from "../../shared/engine/ports.ts";
import type { RecommenderSettings } from "../../shared/right-sizing/settings.ts";
import { UsageAccumulator } from "./accumulator.ts";
import type { Window } from "./prometheus/promql.ts";
import type { UsageSource } from "./prometheus/source.ts";
import { fetchUsage } from "./prometheus/usage.ts";
import type { WorkloadPods } from "./prometheus/workloads.ts";
import { recent, USAGE, type Usage } from "./records.ts";

/** Work is counted in points: pods times the instants that each is sampled at. */
export const MAX_POINTS_PER_STEP = 1_000_000;
const MAX_POINTS_PER_QUERY = 70_000;
/** While one group's answers are added up, Prometheus works on the next. */
const GROUPS_AT_ONCE = 2;
/** Their names must fit into a URL, for a Prometheus that takes no POST. */
const MAX_PODS_PER_QUERY = 100;
const MAX_WORKLOADS_PER_STEP = 1000;
/** After this, a step starts on no more workloads. */
const STEP_MS = 40 * SECOND;

interface DigestJob {
  readonly cluster: string;
  readonly source: UsageSource;
  readonly window: Window;
  readonly method: RecommenderSettings;
  readonly context: Pick<Context, "records" | "now" | "signal">;
}

export function pointsOf({ pods }: WorkloadPods, { from, to }: Window, { resolution }: RecommenderSettings): number {
  return pods.length * Math.ceil((to - from) / resolution);
}

/** Adds one window's usage to the records of as many of these workloads as one step can take, in order. */
export async function digestSome(
  workloads: readonly WorkloadPods[],
  job: DigestJob,
): Promise<{ readonly done: number; readonly samples: number }> {
  const { window, method, context } = job;
  const instants = Math.ceil((window.to - window.from) / method.resolution);
  const podsPerQuery = Math.min(MAX_PODS_PER_QUERY, Math.ceil(MAX_POINTS_PER_QUERY / instants));
  const startedAt = context.now();
  let [done, points, samples] = [0, 0, 0];
  const groups = grouped(workloads, podsPerQuery);
  // A loop that is left, by a fault too, closes the generator, so the other one starts no further group either.
  async function work(): Promise<void> {
    for (const group of groups) {
      points += group.reduce((sum, workloadPods) => sum + pointsOf(workloadPods, window, method), 0);
      const isFull =
        points > MAX_POINTS_PER_STEP || done >= MAX_WORKLOADS_PER_STEP || context.now() - startedAt > STEP_MS;
      if (done > 0 && isFull) break;
      done += group.length;
      const added = await digestGroup(group, podsPerQuery, job);
      samples += added;
    }
  }
  await allOf(Array.from({ length: GROUPS_AT_ONCE }, work));
  return { done, samples };
}

/** Groups consecutive workloads whose pods fit into one query. A larger workload is a group by itself. */
function* grouped(workloads: readonly WorkloadPods[], mostPods: number): Generator<WorkloadPods[]> {
  let group: WorkloadPods[] = [];
  let pods = 0;
  for (const workloadPods of workloads) {
    if (group.length > 0 && pods + workloadPods.pods.length > mostPods) {
      yield group;
      [group, pods] = [[], 0];
    }
    group.push(workloadPods);
    pods += workloadPods.pods.length;
  }
  if (group.length > 0) yield group;
}

interface Entry extends WorkloadPods {
  readonly stored: Stored<Usage> | undefined;
  readonly tally: UsageAccumulator;
}

async function digestGroup(group: readonly WorkloadPods[], podsPerQuery: number, job: DigestJob): Promise<number> {
  const { cluster, source, window, method, context } = job;
  const read = await mapConcurrently(group, context.signal, async (workloadPods): Promise<Entry> => {
    const stored = await context.records.get(USAGE, { group: cluster, name: workloadPods.workload.key });
    return { ...workloadPods, stored, tally: new UsageAccumulator(stored?.value, method) };
  });
  const entries = read.filter(({ stored }) => (stored?.value.coveredTo ?? 0) < window.to);
  const tallies = new Map(entries.flatMap(({ pods, tally }) => pods.map((pod) => [pod, tally] as const)));
  for (const pods of inBatches([...tallies.keys()], podsPerQuery)) {
    for await (const observation of fetchUsage(source, pods, window, method)) {
      tallies.get(observation.pod)?.add(observation, window.to);
    }
  }
  await mapConcurrently(entries, context.signal, (entry) => save(entry, job));
  return entries.reduce((sum, { tally }) => sum + tally.samples, 0);
}

async function save({ workload, autoscaled, stored, tally }: Entry, job: DigestJob): Promise<void> {
  const { cluster, window, method, context } = job;
  const now = context.now();
  const containers = recent(tally.containers(), now, method);
  // A finished pod is still listed, and adds nothing.
  if (tally.samples === 0 && sameJson(containers, recent(stored?.value.containers ?? [], now, method))) return;

  const key = { group: cluster, name: workload.key };
  // The expiry is for when the capability is turned off. Until then, the recommender forgets a workload sooner.
  const condition = { expected: stored?.revision, expireAt: now + 2 * method.history };
  const usage = { workload, coveredTo: window.to, containers, autoscaled };
  if (await context.records.put(USAGE, key, usage, condition)) return;
  const winner = await context.records.get(USAGE, key);
  if ((winner?.value.coveredTo ?? 0) < window.to) throw new Error(`another run is writing the use of ${workload.key}`);
}
