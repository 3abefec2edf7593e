import type { Series } from "../../../shared/prometheus/prometheus.ts";
import type { ResourceName } from "../../../shared/scaling/amounts.ts";
import type { RecommenderSettings } from "../../../shared/scaling/settings.ts";
import { MINUTE } from "../../../shared/units/time.ts";
import { among, CONTAINER, METRICS, selector, span, type PodName, type Window } from "./promql.ts";
import { isQueryTooLarge, type UsageSource } from "./source.ts";
import { fetchOomKills, fetchRequests } from "./state.ts";

/** One container of one pod in a window, in cores and bytes. */
export interface ContainerSamples extends Record<ResourceName, Series["samples"]> {
  readonly pod: PodName;
  readonly container: string;
  readonly requests: Partial<Record<ResourceName, number>>;
  /** Present after an OOM kill: the memory that it had been given, or 0. */
  killedWith?: number;
}

const RATE_OVER = 3 * MINUTE;

/** What these pods used. If that is too much for one answer, it is asked for in halves. */
export async function* fetchUsage(
  source: UsageSource,
  pods: readonly PodName[],
  window: Window,
  method: RecommenderSettings,
): AsyncGenerator<ContainerSamples> {
  let observations: ContainerSamples[];
  try {
    observations = await fetchUsageAtOnce(source, pods, window, method);
  } catch (error) {
    if (!isQueryTooLarge(error) || pods.length === 1) throw error;
    yield* fetchUsage(source, pods.slice(0, pods.length >> 1), window, method);
    yield* fetchUsage(source, pods.slice(pods.length >> 1), window, method);
    return;
  }
  yield* observations;
}

async function fetchUsageAtOnce(
  source: UsageSource,
  pods: readonly PodName[],
  window: Window,
  { resolution, memoryQuantile }: RecommenderSettings,
): Promise<ContainerSamples[]> {
  const of = (metric: string): string => selector(source, metric, ...among(pods));
  // A sum would count a container twice while it restarts, or where two jobs scrape the kubelet.
  const use = (expression: string): Promise<readonly Series[]> =>
    source.range(`max by (${CONTAINER.join(",")}) (${expression})`, {
      start: window.from + resolution,
      end: window.to,
      stepMs: resolution,
    });
  const gauge = of(METRICS.memory);

  const [requests, kills] = await Promise.all([fetchRequests(source, pods, window), fetchOomKills(source, pods, window)]);
  // One after the other, since these are the large answers.
  const cpu = await use(`rate(${of(METRICS.cpu)}${span(Math.max(RATE_OVER, resolution))})`);
  const memory = await use(memoryQuantile === undefined ? `max_over_time(${gauge}${span(resolution)})` : gauge);

  // The selector also matches one pod's name in another's namespace.
  const wanted = new Map(pods.map((pod) => [`${pod.namespace}/${pod.name}`, pod]));
  const observations = new Map<string, ContainerSamples>();
  function note<One extends Pick<Series, "labels">>(
    answer: readonly One[],
    take: (observation: ContainerSamples, one: One) => void,
  ): void {
    for (const one of answer) {
      const { namespace = "", pod: name = "", container = "" } = one.labels;
      const [pod, id] = [wanted.get(`${namespace}/${name}`), `${namespace}/${name}/${container}`];
      if (!pod) continue;
      const observation = observations.get(id) ?? { pod, container, requests: {}, cpu: [], memory: [] };
      observations.set(id, observation);
      take(observation, one);
    }
  }
  note(cpu, (observation, { samples }) => (observation.cpu = samples));
  note(memory, (observation, { samples }) => (observation.memory = samples));
  note(requests, (observation, { labels, amount }) => {
    observation.requests[labels.resource === "cpu" ? "cpu" : "memory"] = amount;
  });
  note(kills, (observation, { amount }) => (observation.killedWith = Math.max(observation.killedWith ?? 0, amount)));
  // Of pods that were last seen at the same time, the same one then always speaks for its workload.
  return [...observations].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, observation]) => observation);
}
