// What a gate measures, as PromQL. Every query gives one number, or nothing where there is too little to judge.

import { MINUTE } from "../../../shared/base/time.ts";
import { KUBE_STATE_METRICS, selector, type Matchers, type RequestSource } from "./sources.ts";

/** Every metric is measured this many times, a minute apart. */
export const MEASUREMENTS = 10;
/** Of them, this many may have no data. A pass then still has more good measurements than failed ones. */
export const INCONCLUSIVE_LIMIT = 3;
/** With fewer requests in a window, nothing is concluded. */
export const MIN_REQUESTS = 10;
/** Failed or slow requests in each window that are put down to chance. They matter only when traffic is low. */
const FORGIVEN = 3;

/** One thing to measure, of which more is worse. */
export interface Signal {
  readonly name: string;
  readonly unit: "share" | "milliseconds" | "count" | "times";
  /** What the query gives, for the comment above it. */
  readonly meaning: string;
  /** When the query gives nothing. */
  readonly noData: string;
  readonly query: string;
  /** For a query that has no past: one with the same noise, from which its threshold is learned. */
  readonly standIn?: string;
  /** How far back the query looks, in whole minutes. */
  readonly window: number;
  readonly failureLimit: number;
  /** The threshold for a signal whose usual peak is `peak`. */
  thresholdFor(peak: number): number;
  /** A threshold this high would catch nothing. */
  readonly ceiling?: number;
}

/** Some of a source's requests. */
export interface Traffic {
  readonly source: RequestSource;
  readonly matchers: Matchers;
  readonly window: number;
  /** In the source's unit. Without buckets, only the mean latency is known. */
  readonly highestBucket?: number;
}

function increase(
  metric: string,
  { matchers, window }: Pick<Traffic, "matchers" | "window">,
  more: Matchers = {},
): string {
  return `increase(${selector(metric, matchers, more)}[${window / MINUTE}m])`;
}

export function requestsQuery(traffic: Traffic): string {
  return `sum(${increase(traffic.source.counter, traffic)})`;
}

function errorRateQuery(traffic: Traffic, forgiven: number): string {
  const { counter, failures } = traffic.source;
  const failed = failures.map((failure) => increase(counter, traffic, failure)).join("\n    or ");
  // A counter of errors does not exist until the first one. The requests below have no such fallback.
  const errors = `(sum(${failed}) or vector(0))`;
  const counted = forgiven > 0 ? `clamp_min(\n  ${errors} - ${forgiven},\n  0\n)` : errors;
  return `${counted}\n/ (${requestsQuery(traffic)} >= ${MIN_REQUESTS})`;
}

function latencyQuery(traffic: Traffic, forgiven: number): string {
  const { histogram, unit } = traffic.source;
  const scale = unit === "seconds" ? "1000 * " : "";
  const requests = requestsQuery(traffic);
  const enough = `(${requests} >= ${MIN_REQUESTS})`;
  if (traffic.highestBucket === undefined) return `${scale}sum(${increase(`${histogram}_sum`, traffic)})\n/ ${enough}`;
  const quantile = forgiven > 0 ? `0.95 - ${forgiven} / scalar(${enough} or vector(${MIN_REQUESTS}))` : "0.95";
  const buckets = `sum by (le) (${increase(`${histogram}_bucket`, traffic)})`;
  return `${scale}histogram_quantile(\n  ${quantile},\n  ${buckets}\n)\nand ${enough}`;
}

/** One bad minute stays in a window for up to three measurements. */
const REQUEST_FAILURE_LIMIT = 3;

export function requestSignals(traffic: Traffic): Signal[] {
  const { window, highestBucket, source } = traffic;
  const common = { window, failureLimit: REQUEST_FAILURE_LIMIT, noData: `fewer than ${MIN_REQUESTS} requests` };
  const errorRate: Signal = {
    ...common,
    name: "error-rate",
    unit: "share",
    meaning: `The share of requests that failed. The first ${FORGIVEN} failures are put down to chance, which matters only when traffic is low.`,
    query: errorRateQuery(traffic, FORGIVEN),
    thresholdFor: (peak) => Math.max(2 * peak, 0.01),
    ceiling: 0.5,
  };
  const latency: Signal = {
    ...common,
    name: highestBucket === undefined ? "latency-mean-ms" : "latency-p95-ms",
    unit: "milliseconds",
    meaning:
      highestBucket === undefined
        ? `The mean latency. A percentile would say more, but ${source.histogram} has no buckets.`
        : `The 95th percentile of latency. The ${FORGIVEN} slowest requests are put down to chance, which matters only when traffic is low.`,
    query: latencyQuery(traffic, FORGIVEN),
    thresholdFor: (peak) => Math.max(1.5 * peak, peak + 25),
    ceiling: highestBucket && highestBucket * (source.unit === "seconds" ? 1000 : 1),
  };
  return [errorRate, latency];
}

type Pair = readonly [canary: Traffic, stable: Traffic];

/** `halves` are two parts of one revision's pods, whose differences are the noise that a comparison must allow for. */
export function comparisonSignals(pods: Pair, halves: Pair): Signal[] {
  const common = {
    window: pods[0].window,
    failureLimit: REQUEST_FAILURE_LIMIT,
    noData: `fewer than ${MIN_REQUESTS} requests to either side`,
  };
  const queries = (query: typeof errorRateQuery, operator: string): Pick<Signal, "query" | "standIn"> => {
    const of = ([canary, stable]: Pair): string =>
      [query(canary, FORGIVEN), query(stable, 0)]
        .map((side) => `(\n${side.replace(/^/gm, "  ")}\n)`)
        .join(` ${operator} `);
    return { query: of(pods), standIn: of(halves) };
  };
  return [
    {
      ...common,
      ...queries(errorRateQuery, "-"),
      name: "error-rate-over-stable",
      unit: "share",
      meaning: "The canary's error rate, less that of the stable pods.",
      thresholdFor: (peak) => Math.max(2 * peak, 0.005),
    },
    {
      ...common,
      ...queries(latencyQuery, "/"),
      name: "latency-over-stable",
      unit: "times",
      meaning: "The canary's latency, as a multiple of that of the stable pods.",
      thresholdFor: (peak) => Math.max(1.25 * peak, 1.5),
    },
  ];
}

export function restartSignals(pods: Pick<Traffic, "matchers" | "window">, podLabel: string): Signal[] {
  const restarts = increase(KUBE_STATE_METRICS.counter, pods);
  const killed = selector(KUBE_STATE_METRICS.terminations, pods.matchers, { reason: '="OOMKilled"' });
  const common = {
    unit: "count",
    window: pods.window,
    failureLimit: 0,
    noData: "no pod of the workload",
    thresholdFor: (peak: number) => peak,
  } as const;
  return [
    { ...common, name: "restarts", meaning: "Container restarts.", query: `round(sum(${restarts}))` },
    {
      ...common,
      name: "oom-kills",
      meaning: "Restarts of containers that ran out of memory. The last line gives 0 if there are pods, but no kills.",
      query: `round(sum(\n  ${restarts}\n  and on (${podLabel}, container) ${killed} == 1\n))\nor 0 * sum(${restarts})`,
    },
  ];
}
