import { DAY, HOUR, MINUTE, type Instant } from "../../../shared/base/time.ts";
import type { Http } from "../../../shared/egress/http.ts";
import { queryInstant, queryRange, type PrometheusServer, type Series } from "../../../shared/egress/prometheus.ts";
import { selector, type Matchers, type Scope, type Source } from "./sources.ts";

/** The stretch of one Prometheus' past that a gate is made from. Both ends are whole minutes. */
export interface History {
  readonly http: Http;
  readonly server: PrometheusServer;
  readonly from: Instant;
  readonly to: Instant;
}

export type Sample = Series["samples"][number];

/** The numbers that a query of one series gave, without NaN. It is asked for 1,440 of them at a time. */
export async function fetchSamples(history: History, query: string, stepMs = MINUTE): Promise<Sample[]> {
  const { http, server, from, to } = history;
  const samples: Sample[] = [];
  for (let start = to - Math.floor((to - from) / stepMs) * stepMs; start <= to; start += 1440 * stepMs) {
    const range = { start, end: Math.min(to, start + 1439 * stepMs), stepMs };
    const { series } = await queryRange(http, server, query, range);
    samples.push(...(series[0]?.samples ?? []).filter(({ value }) => !Number.isNaN(value)));
  }
  return samples;
}

/** A source's series for the workload. */
export interface Found extends Scope {
  readonly firstSeen: Instant;
  readonly lastSeen: Instant;
  readonly scrapeInterval: number;
}

/** Tries each way of labelling in turn. Where none has current series, the result is a sentence on what there is. */
export async function findSeries(
  history: History,
  { counter }: Source,
  scopes: readonly Scope[],
): Promise<Found | string> {
  let ended: Instant | undefined;
  for (const scope of scopes) {
    const series = selector(counter, scope.matchers);
    const seen = await fetchSamples(history, `max(count_over_time(${series}[10m]))`, HOUR);
    const [first, last] = [seen[0], seen.at(-1)];
    if (!first || !last) continue;
    if (last.at <= history.to - DAY) {
      ended = last.at;
      continue;
    }
    // Just after a release no series is ten minutes old, so one reading would not do.
    const scrapes = seen.map(({ value }) => value).sort((a, b) => a - b)[Math.floor(seen.length / 2)] ?? 1;
    const scrapeInterval = (10 * MINUTE) / scrapes;
    return { ...scope, firstSeen: first.at, lastSeen: last.at, scrapeInterval };
  }
  if (ended !== undefined) return `its series ended ${Math.floor((history.to - ended) / HOUR)} hours ago`;
  if ((await fetchSeries(history, `count(${counter})`, history.to)).length === 0) return `there is no ${counter}`;
  const tried = scopes.map(({ matchers }) => selector("", matchers)).join(" or ");
  return tried ? `${counter} is there, but not with ${tried}` : `${counter} is there, but cannot pick out these pods`;
}

/** The highest finite bound of a histogram's buckets, if it has any. No quantile is ever above it. */
export async function fetchHighestBucket(
  history: History,
  histogram: string,
  { matchers, lastSeen }: { readonly matchers: Matchers; readonly lastSeen: Instant },
): Promise<number | undefined> {
  const series = selector(`${histogram}_bucket`, matchers);
  const buckets = await fetchSeries(history, `count by (le) (count_over_time(${series}[10m]))`, lastSeen);
  const bounds = buckets.map(({ labels }) => Number(labels.le)).filter(Number.isFinite);
  return bounds.length > 0 ? Math.max(...bounds) : undefined;
}

async function fetchSeries({ http, server }: History, query: string, at: Instant): Promise<readonly Series[]> {
  return (await queryInstant(http, server, query, at)).series;
}
