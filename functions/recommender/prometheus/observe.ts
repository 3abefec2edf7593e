import type { Series } from "../../../shared/prometheus/prometheus.ts";
import type { ResourceName } from "../../../shared/scaling/amounts.ts";
import type { Method } from "../../../shared/scaling/settings.ts";
import { MINUTE } from "../../../shared/units/time.ts";
import { METRICS, oneOf, seenIn, selector, span, withInitTwin, type Window } from "./promql.ts";
import { isTooMuch, type Source } from "./source.ts";
import type { PodName } from "./survey.ts";

/** One container of one pod in a window, in cores and bytes. */
export interface Observation extends Record<ResourceName, Series["samples"]> {
  readonly pod: PodName;
  readonly container: string;
  readonly requests: Partial<Record<ResourceName, number>>;
  memoryLimit?: number;
  oomKilled?: boolean;
}

const BY = ["namespace", "pod", "container"];
const RATE_OVER = 3 * MINUTE;

/** What these pods used. If that is too much for one answer, it is asked for in halves. */
export async function* observe(
  source: Source,
  pods: readonly PodName[],
  window: Window,
  method: Method,
): AsyncGenerator<Observation> {
  let observations: Observation[];
  try {
    observations = await observeAtOnce(source, pods, window, method);
  } catch (error) {
    if (!isTooMuch(error) || pods.length === 1) throw error;
    yield* observe(source, pods.slice(0, pods.length >> 1), window, method);
    yield* observe(source, pods.slice(pods.length >> 1), window, method);
    return;
  }
  yield* observations;
}

async function observeAtOnce(
  source: Source,
  pods: readonly PodName[],
  window: Window,
  { resolution, memoryQuantile }: Method,
): Promise<Observation[]> {
  const [namespaces, names] = [pods.map(({ namespace }) => namespace), pods.map(({ name }) => name)];
  const among = [oneOf("namespace", namespaces), oneOf("pod", names), 'container!=""', 'container!="POD"'];
  const of = (metric: string, ...more: string[]): string => selector(source, metric, ...among, ...more);
  // A sum would count a container twice while it restarts, or where two jobs scrape the kubelet.
  const use = (expression: string): Promise<readonly Series[]> =>
    source.range(`max by (${BY.join(",")}) (${expression})`, {
      start: window.from + resolution,
      end: window.to,
      stepMs: resolution,
    });
  const state = (metric: string, matcher: string, by = BY): Promise<readonly Series[]> => {
    const parts = withInitTwin(metric).map((twin) => `${seenIn(window, of(twin, matcher), by)} > 0`);
    return source.instant(parts.join(" or "), window.to);
  };
  const gauge = of(METRICS.memory);

  const [requests, limits, ...kills] = await Promise.all([
    state(METRICS.requests, 'resource=~"cpu|memory"', [...BY, "resource"]),
    state(METRICS.limits, 'resource="memory"'),
    state(METRICS.ended, 'reason="OOMKilled"'),
    state(METRICS.lastEnded, 'reason="OOMKilled"'),
  ]);
  // One after the other, since these are the large answers.
  const cpu = await use(`rate(${of(METRICS.cpu)}${span(Math.max(RATE_OVER, resolution))})`);
  const memory = await use(memoryQuantile === undefined ? `max_over_time(${gauge}${span(resolution)})` : gauge);

  // The selector also matches one pod's name in another's namespace.
  const wanted = new Map(pods.map((pod) => [`${pod.namespace}/${pod.name}`, pod]));
  const observations = new Map<string, Observation>();
  const note = (answer: readonly Series[], take: (observation: Observation, series: Series) => void): void => {
    for (const series of answer) {
      const { namespace = "", pod: name = "", container = "" } = series.labels;
      const [pod, id] = [wanted.get(`${namespace}/${name}`), `${namespace}/${name}/${container}`];
      if (!pod) continue;
      const observation = observations.get(id) ?? { pod, container, requests: {}, cpu: [], memory: [] };
      observations.set(id, observation);
      take(observation, series);
    }
  };
  note(cpu, (observation, { samples }) => (observation.cpu = samples));
  note(memory, (observation, { samples }) => (observation.memory = samples));
  note(requests, (observation, series) => {
    observation.requests[series.labels.resource === "cpu" ? "cpu" : "memory"] = amountIn(series);
  });
  note(limits, (observation, series) => (observation.memoryLimit = amountIn(series)));
  note(kills.flat(), (observation) => (observation.oomKilled = true));
  // Of pods that were last seen at the same time, the same one then always speaks for its workload.
  return [...observations].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, observation]) => observation);
}

function amountIn({ samples: [sample] }: Series): number | undefined {
  return sample && sample.value > 0 && sample.value < 2 ** 63 ? sample.value : undefined;
}
