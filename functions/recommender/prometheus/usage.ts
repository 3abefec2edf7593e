import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import type { Range, Series } from "../../../shared/egress/prometheus.ts";
import type { ResourceName } from "../../../shared/right-sizing/amounts.ts";
import type { RecommenderSettings } from "../../../shared/right-sizing/settings.ts";
import {
  among,
  CONTAINER,
  LOOK_BACK,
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
  readonly limits: Partial<Record<ResourceName, number>>;
  throttled?: boolean;
  /** Present after an OOM kill: the memory that it had been given, or 0. */
  killedWith?: number;
}

const RATE_OVER = 3 * MINUTE;
/** Nearly every container with a CPU limit is throttled now and then. This share of its periods counts as throttled. */
const THROTTLED_SHARE = 0.05;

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
  { resolution, memoryStep, memoryQuantile }: RecommenderSettings,
): Promise<ContainerSamples[]> {
  const of = (metric: string): string => selector(source, metric, ...among(pods));
  // A sum would count a container twice while it restarts, or where two jobs scrape the kubelet.
  const use = (expression: string): string => `max by (${CONTAINER.join(",")}) (${expression})`;
  // The steps are counted back from the end, so a long first one may reach into the window before.
  const every = (stepMs: number): Range => {
    const start = window.to - Math.floor((window.to - window.from - resolution) / stepMs) * stepMs;
    return { start, end: window.to, stepMs };
  };
  // `rate` divides by the whole range, even for a container that ran for a third of it. `deriv` is the slope of the
  // samples that are there. It is negative across a counter's reset, and such a point is left out.
  const cores = use(`deriv(${of(METRICS.cpu)}${span(Math.max(RATE_OVER, resolution))})`);
  const gauge = of(METRICS.memory);
  const bytes = use(memoryQuantile === undefined ? `max_over_time(${gauge}${span(memoryStep)})` : gauge);
  const periods = (metric: string): string =>
    use(`increase(${of(metric)}${span(window.to - window.from + LOOK_BACK)})`);

  const [cpu, memory, requests, limits, kills, throttled] = await Promise.all([
    // Rounding halves the size of the answer.
    source.range(`round(${cores}, 0.0001) >= 0`, every(resolution)),
    source.range(bytes, every(memoryStep)),
    fetchAmounts(source, pods, window, METRICS.requests),
    fetchAmounts(source, pods, window, METRICS.limits),
    fetchOomKills(source, pods, window),
    source.instant(
      `${periods(METRICS.throttledPeriods)} / ${periods(METRICS.periods)} > ${THROTTLED_SHARE}`,
      window.to,
    ),
  ]);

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
      const observation = observations.get(id) ?? { pod, container, requests: {}, limits: {}, cpu: [], memory: [] };
      observations.set(id, observation);
      take(observation, one);
    }
  }
  note(cpu, (observation, { samples }) => (observation.cpu = samples));
  note(memory, (observation, { samples }) => {
    observation.memory = memoryStep === resolution ? samples : spreadOver(observation.cpu, samples, memoryStep);
  });
  const resourceOf = ({ labels }: StateSample): ResourceName => (labels.resource === "cpu" ? "cpu" : "memory");
  note(requests, (observation, one) => (observation.requests[resourceOf(one)] = one.amount));
  note(limits, (observation, one) => (observation.limits[resourceOf(one)] = one.amount));
  note(throttled, (observation) => (observation.throttled = true));
  note(kills, (observation, { amount }) => (observation.killedWith = Math.max(observation.killedWith ?? 0, amount)));
  // The order is fixed, so that the same pod always supplies the requests when several were last seen together.
  return [...observations].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, observation]) => observation);
}

/** Repeats each step's peak at the instants in it that have a CPU sample, so that a count of samples is still a time. */
function spreadOver(instants: Series["samples"], peaks: Series["samples"], stepMs: number): Series["samples"] {
  let next = 0;
  return peaks.flatMap((peak) => {
    const spread = [];
    for (let instant = instants[next]; instant && instant.at <= peak.at; instant = instants[++next]) {
      if (instant.at > peak.at - stepMs) spread.push({ at: instant.at, value: peak.value });
    }
    return spread.length > 0 ? spread : peak;
  });
}

/** Something that kube-state-metrics says of a container, in cores or bytes. */
interface StateSample extends Pick<Series, "labels"> {
  readonly amount: number;
}

/** A StatefulSet gives a new pod the old one's name, so only the UID tells them apart. */
const CONTAINER_AND_UID = [...CONTAINER, "uid"];

/** Requests or limits, with the label `resource`. Where pods had the same name, the one at the window's end counts. */
async function fetchAmounts(
  source: UsageSource,
  pods: readonly PodName[],
  window: Window,
  metric: string,
): Promise<StateSample[]> {
  const during = (time: Window): Promise<StateSample[]> =>
    queryState(source, pods, time, metric, 'resource=~"cpu|memory"', [...CONTAINER, "resource"]);
  const [ever, last] = await Promise.all([during(window), during({ from: window.to, to: window.to })]);
  const present = new Set(last.map((one) => idOf(one, CONTAINER)));
  return [...last, ...ever.filter((one) => !present.has(idOf(one, CONTAINER)))];
}

/** The containers that were OOM-killed in the window, each with its limit, or else its request, or else 0. */
async function fetchOomKills(source: UsageSource, pods: readonly PodName[], window: Window): Promise<StateSample[]> {
  const ask = (metric: string, matcher: string, time = window): Promise<StateSample[]> =>
    queryState(source, pods, time, metric, matcher, CONTAINER_AND_UID);
  const idOfKill = (one: StateSample): string => idOf(one, CONTAINER_AND_UID);
  const byId = (found: readonly StateSample[]): Map<string, number> =>
    new Map(found.map((one) => [idOfKill(one), one.amount]));

  const [oom, anyPod, memory] = ['reason="OOMKilled"', 'pod!=""', 'resource="memory"'];
  const [ended, restarted] = await Promise.all([ask(METRICS.ended, oom), ask(METRICS.lastEnded, oom)]);
  if (ended.length + restarted.length === 0) return [];

  // A pod shows its last kill for as long as it lives, so each one has to be dated.
  const start = { from: window.from, to: window.from };
  const [endedBefore, restartedBefore, times, restartsBefore, restarts, requests, limits] = await Promise.all([
    ask(METRICS.ended, oom, start).then(byId),
    ask(METRICS.lastEnded, oom, start).then(byId),
    ask(METRICS.lastEndedAt, anyPod).then(byId),
    ask(METRICS.restarts, anyPod, start).then(byId),
    ask(METRICS.restarts, anyPod).then(byId),
    ask(METRICS.requests, memory).then(byId),
    ask(METRICS.limits, memory).then(byId),
  ]);
  function isInWindow(id: string): boolean {
    const time = times.get(id);
    if (time !== undefined) return time * SECOND > window.from - LOOK_BACK;
    // Init containers have no such time, and nor has any container in an older kube-state-metrics.
    return !restartedBefore.has(id) || !restarts.has(id) || restarts.get(id) !== restartsBefore.get(id);
  }
  return [
    ...ended.filter((kill) => !endedBefore.has(idOfKill(kill))),
    ...restarted.filter((kill) => isInWindow(idOfKill(kill))),
  ].map((kill) => ({ ...kill, amount: limits.get(idOfKill(kill)) ?? requests.get(idOfKill(kill)) ?? 0 }));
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
