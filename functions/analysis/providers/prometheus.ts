import { quoted, truncate } from "../../../shared/base/text.ts";
import { kubernetesTimestamp, parseDuration, SECOND, type Instant } from "../../../shared/base/time.ts";
import {
  queryInstant,
  queryRange,
  type PrometheusServer,
  type Range,
  type Series,
} from "../../../shared/egress/prometheus.ts";
import { expressionType } from "../../../shared/egress/promql.ts";
import { evaluateTime } from "../../../shared/expr/condition.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import {
  addressProblems,
  asksForSigv4,
  durationProblems,
  headersOf,
  problems,
  readingProblems,
  type Provider,
  type ProviderContext,
  type ResultType,
} from "./provider.ts";
import { plainFloat, reading } from "./results.ts";

type Config = ProviderConfig<"prometheus">;

/** The most labels that a series is named by. Those that all series share are left out. */
const MAX_LABELS = 3;

export const prometheus: Provider<Config> = {
  describe: ({ address, query, rangeQuery, timeout }) => ({
    history: true,
    shape: "floats",
    results: rangeQuery ? ["list of numbers"] : resultsOf(query ?? ""),
    query,
    metadata: query ? { ResolvedPrometheusQuery: query } : undefined,
    problems: [
      ...problems({
        "timeout should not be negative or zero": timeout !== undefined && timeout <= 0,
        "rangeQuery needs start, end and step": rangeQuery && !(rangeQuery.start && rangeQuery.end && rangeQuery.step),
      }),
      ...durationProblems("rangeQuery.step", rangeQuery?.step),
      ...(["start", "end"] as const).flatMap((edge) =>
        readingProblems(
          rangeQuery?.[edge],
          (text) => evaluateTime(text, 0),
          `failed to parse rangeQuery.${edge} as time: `,
        ),
      ),
      ...addressProblems(address),
      ...problems({ "query is required": !query }),
    ],
  }),

  async measure(config, providerContext) {
    const { query = "", rangeQuery } = config;
    const server = serverOf(config, providerContext);
    const now = providerContext.context.now();
    const { type, series, warnings } = rangeQuery
      ? await queryRange(providerContext.http, server, query, rangeOf(rangeQuery, now))
      : await queryInstant(providerContext.http, server, query, now);

    const values = series.flatMap(({ samples }) => samples.map(({ value }) => value));
    const text = values.map(plainFloat).join(",");
    const metadata = warnings.length > 0 ? { warnings: warnings.map((line) => `"${line}"`).join(", ") } : undefined;
    return type === "scalar"
      ? reading(values[0], text, metadata)
      : {
          ...reading(values, `[${text}]`, metadata),
          oneForEachSeries: type === "vector",
          elementName: (index) => sampleName(series, index),
        };
  },
};

/** As in `series 2 of 3, pod="cart-7x",`. `index` counts the samples of all series in a row. */
function sampleName(series: readonly Series[], index: number): string {
  let rest = index;
  for (const [position, { labels, samples }] of series.entries()) {
    const sample = samples[rest];
    rest -= samples.length;
    if (!sample) continue;
    const time = samples.length > 1 ? `the sample at ${kubernetesTimestamp(sample.at)}` : "";
    if (series.length === 1) return time;
    const telling = Object.entries(labels)
      .filter(([name, value]) => series.some((other) => other.labels[name] !== value))
      .slice(0, MAX_LABELS)
      .map(([name, value]) => `${truncate(name, 40)}=${quoted(value)}`);
    const which = `series ${position + 1} of ${series.length}${telling.length > 0 ? `, ${telling.join(", ")},` : ""}`;
    return time ? `${time} of ${which}` : which;
  }
  return `result[${index}]`;
}

function resultsOf(query: string): ResultType[] {
  const type = expressionType(query);
  if (type === undefined || query === "") return ["number", "list of numbers"];
  return [type === "scalar" ? "number" : "list of numbers"];
}

function serverOf(
  { timeout, insecure, headers, authentication, ...config }: Config,
  { environment }: ProviderContext,
): PrometheusServer {
  const address = config.address || environment.env.ARGO_ROLLOUTS_PROMETHEUS_ADDRESS;
  if (!address) throw new Error("address is not configured, and nor is ARGO_ROLLOUTS_PROMETHEUS_ADDRESS");
  return {
    address,
    insecure,
    timeoutMs: timeout === undefined ? undefined : timeout * SECOND,
    headers: headersOf(headers),
    authentication: { ...authentication, sigv4: asksForSigv4(authentication) ? authentication?.sigv4 : undefined },
  };
}

function rangeOf({ start = "", end = "", step = "" }: NonNullable<Config["rangeQuery"]>, now: Instant): Range {
  return { start: evaluateTime(start, now), end: evaluateTime(end, now), stepMs: parseDuration(step) };
}
