import { MINUTE } from "../../../shared/base/time.ts";
import type { Series } from "../../../shared/egress/prometheus.ts";
import type { ResourceName } from "../../../shared/right-sizing/amounts.ts";
import type { RecommenderSettings } from "../../../shared/right-sizing/settings.ts";
import {
  among,
  CONTAINER,
  METRICS,
  seenIn,
  selector,
  span,
  withInitContainerMetric,
  type PodName,
  type Window,
} from "./promql.ts";
import { isQueryTooLarge, type UsageSource } from "./source.ts";

/** One container of one pod in a window, in cores and bytes. */
export interface ContainerSamples extends Record<ResourceName, Series["samples"]> {
  readonly pod: PodName;
  readonly container: string;
  readonly requests: Partial<Record<ResourceName, number>>;
  /** Present after an OOM kill: the memory that it had been given, or 0. */
  killedWith?: number;
}

const RATE_OVER = 3 * MINUTE;

/** Fetches these pods' usage. If the answer would be too large, the pods are queried in two halves. */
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

  const [requests, kills] = await Promise.all([
    fetchRequests(source, pods, window),
    fetchOomKills(source, pods, window),
  ]);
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
  // The order is fixed, so that the same pod always supplies the requests when several were last seen together.
  return [...observations].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, observation]) => observation);
}

/** Something that kube-state-metrics says of a container, in cores or bytes. */
interface StateSample extends Pick<Series, "labels"> {
  readonly amount: number;
}

/** A StatefulSet gives a new pod the old one's name, so only the UID tells them apart. */
const CONTAINER_AND_UID = [...CONTAINER, "uid"];

/** With the label `resource`. Where pods had the same name, the one that is there at the window's end counts. */
async function fetchRequests(source: UsageSource, pods: readonly PodName[], window: Window): Promise<StateSample[]> {
  const during = (time: Window): Promise<StateSample[]> =>
    queryState(source, pods, time, METRICS.requests, 'resource=~"cpu|memory"', [...CONTAINER, "resource"]);
  const [ever, last] = await Promise.all([during(window), during({ from: window.to, to: window.to })]);
  const present = new Set(last.map((one) => idOf(one, CONTAINER)));
  return [...last, ...ever.filter((one) => !present.has(idOf(one, CONTAINER)))];
}

/** The containers that were killed for their memory, each with its limit, or else its request, or else 0. */
async function fetchOomKills(source: UsageSource, pods: readonly PodName[], window: Window): Promise<StateSample[]> {
  const inEach = (metrics: readonly string[], matcher: string): Promise<StateSample[][]> =>
    Promise.all(metrics.map((metric) => queryState(source, pods, window, metric, matcher, CONTAINER_AND_UID)));
  const kills = (await inEach([METRICS.ended, METRICS.lastEnded], 'reason="OOMKilled"')).flat();
  if (kills.length === 0) return [];
  // A limit comes later, and so replaces the request.
  const given = (await inEach([METRICS.requests, METRICS.limits], 'resource="memory"')).flat();
  const amounts = new Map(given.map((one) => [idOf(one, CONTAINER_AND_UID), one.amount]));
  return kills.map((kill) => ({ ...kill, amount: amounts.get(idOf(kill, CONTAINER_AND_UID)) ?? 0 }));
}

async function queryState(
  source: UsageSource,
  pods: readonly PodName[],
  window: Window,
  metric: string,
  matcher: string,
  by: readonly string[],
): Promise<StateSample[]> {
  const parts = withInitContainerMetric(metric).map((twin) =>
    seenIn(window, selector(source, twin, ...among(pods), matcher), by),
  );
  const answer = await source.instant(parts.map((part) => `${part} > 0`).join(" or "), window.to);
  return answer.flatMap(({ labels, samples: [sample] }) =>
    sample && sample.value > 0 && sample.value < 2 ** 63 ? { labels, amount: sample.value } : [],
  );
}

function idOf({ labels }: StateSample, names: readonly string[]): string {
  return names.map((name) => labels[name]).join("/");
}
