import { inBatches } from "../../shared/batches.ts";
import { sameJson } from "../../shared/engine/advance.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { Stored } from "../../shared/engine/records.ts";
import type { Method } from "../../shared/scaling/settings.ts";
import { SECOND } from "../../shared/units/time.ts";
import { observe } from "./prometheus/observe.ts";
import type { Window } from "./prometheus/promql.ts";
import type { Source } from "./prometheus/source.ts";
import type { Sighting } from "./prometheus/survey.ts";
import { sideBySide } from "./side-by-side.ts";
import { Tally } from "./tally.ts";
import { recent, USAGE, type Usage } from "./usage.ts";

/** Work is counted in points: pods times the instants that each is sampled at. */
export const POINTS_OF_A_STEP = 1_000_000;
const POINTS_OF_A_QUERY = 80_000;
/** Their names must fit into a URL, for a Prometheus that takes no POST. */
const PODS_OF_A_QUERY = 100;
const WORKLOADS_OF_A_STEP = 1000;
/** After this, a step starts on no more workloads. */
const STEP_MS = 40 * SECOND;

interface Digestion {
  readonly cluster: string;
  readonly source: Source;
  readonly window: Window;
  readonly method: Method;
  readonly context: Pick<Context, "records" | "now" | "signal">;
}

export function pointsOf({ pods }: Sighting, { from, to }: Window, { resolution }: Method): number {
  return pods.length * Math.ceil((to - from) / resolution);
}

/** Adds a window's use to the records of as many of these workloads as one step can take, from the first on. */
export async function digestSome(
  sightings: readonly Sighting[],
  digestion: Digestion,
): Promise<{ readonly done: number; readonly samples: number }> {
  const { window, method, context } = digestion;
  const instants = Math.ceil((window.to - window.from) / method.resolution);
  const podsOfAQuery = Math.min(PODS_OF_A_QUERY, Math.ceil(POINTS_OF_A_QUERY / instants));
  const startedAt = context.now();
  let [done, points, samples] = [0, 0, 0];
  for (const group of grouped(sightings, podsOfAQuery)) {
    points += group.reduce((sum, sighting) => sum + pointsOf(sighting, window, method), 0);
    const isFull = points > POINTS_OF_A_STEP || done >= WORKLOADS_OF_A_STEP || context.now() - startedAt > STEP_MS;
    if (done > 0 && isFull) break;
    samples += await digestGroup(group, podsOfAQuery, digestion);
    done += group.length;
  }
  return { done, samples };
}

/** Neighbours whose pods fit into one query. A workload with more than that is a group by itself. */
function* grouped(sightings: readonly Sighting[], mostPods: number): Generator<Sighting[]> {
  let group: Sighting[] = [];
  let pods = 0;
  for (const sighting of sightings) {
    if (group.length > 0 && pods + sighting.pods.length > mostPods) {
      yield group;
      [group, pods] = [[], 0];
    }
    group.push(sighting);
    pods += sighting.pods.length;
  }
  if (group.length > 0) yield group;
}

interface Entry extends Sighting {
  readonly stored: Stored<Usage> | undefined;
  readonly tally: Tally;
}

async function digestGroup(group: readonly Sighting[], podsOfAQuery: number, digestion: Digestion): Promise<number> {
  const { cluster, source, window, method, context } = digestion;
  const read = await sideBySide(group, context.signal, async (sighting): Promise<Entry> => {
    const stored = await context.records.get(USAGE, { group: cluster, name: sighting.workload.key });
    return { ...sighting, stored, tally: new Tally(stored?.value, method) };
  });
  const entries = read.filter(({ stored }) => (stored?.value.coveredTo ?? 0) < window.to);
  const tallies = new Map(entries.flatMap(({ pods, tally }) => pods.map((pod) => [pod, tally] as const)));
  for (const pods of inBatches([...tallies.keys()], podsOfAQuery)) {
    for await (const observation of observe(source, pods, window, method)) {
      tallies.get(observation.pod)?.add(observation, window.to);
    }
  }
  await sideBySide(entries, context.signal, (entry) => save(entry, digestion));
  return entries.reduce((sum, { tally }) => sum + tally.samples, 0);
}

async function save({ workload, stored, tally }: Entry, digestion: Digestion): Promise<void> {
  const { cluster, window, method, context } = digestion;
  const now = context.now();
  const containers = recent(tally.containers(), now, method);
  // A finished pod is still listed, and adds nothing.
  if (tally.samples === 0 && sameJson(containers, recent(stored?.value.containers ?? [], now, method))) return;

  const key = { group: cluster, name: workload.key };
  // The expiry is for when the capability is turned off. Until then, the recommender forgets a workload sooner.
  const condition = { expected: stored?.revision, expireAt: now + 2 * method.history };
  if (await context.records.put(USAGE, key, { workload, coveredTo: window.to, containers }, condition)) return;
  const winner = await context.records.get(USAGE, key);
  if ((winner?.value.coveredTo ?? 0) < window.to) throw new Error(`another run is writing the use of ${workload.key}`);
}
