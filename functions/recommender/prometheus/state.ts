import type { Series } from "../../../shared/prometheus/prometheus.ts";
import { among, CONTAINER, METRICS, seenIn, selector, withInitContainerMetric, type PodName, type Window } from "./promql.ts";
import type { UsageSource } from "./source.ts";

/** Something that kube-state-metrics says of a container, in cores or bytes. */
interface StateSample extends Pick<Series, "labels"> {
  readonly amount: number;
}

/** A StatefulSet gives a new pod the old one's name, so only the UID tells them apart. */
const CONTAINER_AND_UID = [...CONTAINER, "uid"];

/** With the label `resource`. Where pods had the same name, the one that is there at the window's end counts. */
export async function fetchRequests(source: UsageSource, pods: readonly PodName[], window: Window): Promise<StateSample[]> {
  const during = (time: Window): Promise<StateSample[]> =>
    queryState(source, pods, time, METRICS.requests, 'resource=~"cpu|memory"', [...CONTAINER, "resource"]);
  const [ever, last] = await Promise.all([during(window), during({ from: window.to, to: window.to })]);
  const present = new Set(last.map((one) => idOf(one, CONTAINER)));
  return [...last, ...ever.filter((one) => !present.has(idOf(one, CONTAINER)))];
}

/** The containers that were killed for their memory, each with its limit, or else its request, or else 0. */
export async function fetchOomKills(source: UsageSource, pods: readonly PodName[], window: Window): Promise<StateSample[]> {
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
  const parts = withInitContainerMetric(metric).map((twin) => seenIn(window, selector(source, twin, ...among(pods), matcher), by));
  const answer = await source.instant(parts.map((part) => `${part} > 0`).join(" or "), window.to);
  return answer.flatMap(({ labels, samples: [sample] }) =>
    sample && sample.value > 0 && sample.value < 2 ** 63 ? { labels, amount: sample.value } : [],
  );
}

function idOf({ labels }: StateSample, names: readonly string[]): string {
  return names.map((name) => labels[name]).join("/");
}
