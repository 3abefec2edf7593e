import * as z from "zod";
import { tryParseJson } from "../base/json.ts";
import { SECOND, type Instant } from "../base/time.ts";
import { HttpError, isSuccess, readJson, type Authentication, type Http, type HttpResponse } from "./http.ts";
import { endpoint } from "./request.ts";

/** Anything that speaks Prometheus' HTTP API: Thanos, Mimir and Amazon Managed Prometheus too. */
export interface PrometheusServer {
  readonly address: string;
  /** By default 30 seconds. */
  readonly timeoutMs?: number;
  readonly maxBytes?: number;
  readonly insecure?: boolean;
  readonly headers?: Readonly<Record<string, string>>;
  readonly authentication?: Omit<Authentication, "sigv4"> & {
    readonly sigv4?: Omit<NonNullable<Authentication["sigv4"]>, "service">;
  };
}

export interface Series {
  readonly labels: Readonly<Record<string, string>>;
  /** A value may be NaN or infinite. */
  readonly samples: readonly { readonly at: Instant; readonly value: number }[];
}

export interface Answer {
  /** A scalar is one series with no labels. A scalar's and a vector's series have one sample each. */
  readonly type: "scalar" | "vector" | "matrix";
  readonly series: readonly Series[];
  /** The server's `warnings` and `infos`. They are shown, and decide nothing. */
  readonly warnings: readonly string[];
}

export interface Range {
  readonly start: Instant;
  readonly end: Instant;
  readonly stepMs: number;
}

export function queryInstant(http: Http, server: PrometheusServer, query: string, at: Instant): Promise<Answer> {
  return ask(http, server, "/api/v1/query", { query, time: seconds(at) });
}

export function queryRange(http: Http, server: PrometheusServer, query: string, range: Range): Promise<Answer> {
  const parameters = { query, start: seconds(range.start), end: seconds(range.end), step: seconds(range.stepMs) };
  return ask(http, server, "/api/v1/query_range", parameters);
}

/** What a proxy that allows only reads answers to a POST. */
const POST_REFUSED = [403, 405, 501];

/** Thanos and VictoriaMetrics would otherwise answer from whichever of their stores are up. Prometheus ignores both. */
const WHOLE_ANSWER = { partial_response: "false", deny_partial_response: "1" };
/** How Google's Managed Service for Prometheus refuses a parameter that it does not have. */
const WHOLE_ANSWER_UNKNOWN = /Unknown name \W{1,2}(deny_)?partial_response/;

type Pair = readonly [seconds: number, value: string];
const NUMBER = /^(?:NaN|[+-]?Inf|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

function isPair(given: unknown): given is Pair {
  if (!Array.isArray(given) || given.length !== 2) return false;
  return typeof given[0] === "number" && typeof given[1] === "string" && NUMBER.test(given[1]);
}

function sampleOf(pair: Pair): Series["samples"][number] {
  const text = pair[1];
  return { at: Math.round(pair[0] * SECOND), value: Number(text.endsWith("f") ? `${text}inity` : text) };
}

const sample = z.custom<Pair>(isPair);
/** An answer can have half a million, and a schema for each would take most of the time of reading it. */
const samples = z.custom<Pair[]>((given) => Array.isArray(given) && given.every(isPair));
const labels = z.record(z.string(), z.string()).default({});

/** Go's client reads a native histogram as 0, which would pass most limits. Here it becomes `null`, to be refused. */
const seriesSchema = z.union([
  z.object({ histogram: z.array(z.unknown()) }).transform(() => null),
  z.object({ histograms: z.array(z.unknown()) }).transform(() => null),
  z.object({ metric: labels, value: sample }).transform(({ metric, value }) => ({ labels: metric, samples: [value] })),
  z
    .object({ metric: labels, values: samples })
    .transform(({ metric, values }) => ({ labels: metric, samples: values })),
]);

const failure = z.object({ status: z.literal("error"), errorType: z.string(), error: z.string() });
const success = z.object({
  status: z.literal("success"),
  warnings: z.array(z.string()).nullish(),
  infos: z.array(z.string()).nullish(),
  isPartial: z.boolean().nullish(),
  data: z.discriminatedUnion("resultType", [
    z.object({
      resultType: z.literal("scalar"),
      result: sample.transform((only) => [{ labels: {}, samples: [only] }]),
    }),
    z.object({
      resultType: z.enum(["vector", "matrix"]),
      // An older Prometheus writes an empty result as null.
      result: z
        .array(seriesSchema)
        .nullable()
        .transform((series) => series ?? []),
    }),
    z.object({ resultType: z.literal("string") }),
  ]),
});

async function ask(
  http: Http,
  server: PrometheusServer,
  path: string,
  parameters: Record<string, string>,
): Promise<Answer> {
  const response = await send(http, server, path, { ...parameters, ...WHOLE_ANSWER });
  const refused = response.status === 400 && WHOLE_ANSWER_UNKNOWN.test(response.body);
  return answerOf(refused ? await send(http, server, path, parameters) : response);
}

async function send(
  http: Http,
  server: PrometheusServer,
  path: string,
  parameters: Record<string, string>,
): Promise<HttpResponse> {
  const { address, timeoutMs = 30 * SECOND, maxBytes, insecure, headers } = server;
  const { sigv4, ...others } = server.authentication ?? {};
  const authentication = { ...others, sigv4: sigv4 && { ...sigv4, service: "aps" } };
  const common = { timeoutMs, maxBytes, insecure, authentication };
  const posted = await http({
    ...common,
    method: "POST",
    url: endpoint(address, path),
    headers: { ...headers, "content-type": "application/x-www-form-urlencoded" },
    body: new URLSearchParams(parameters).toString(),
  });
  if (!POST_REFUSED.includes(posted.status)) return posted;
  return http({ ...common, method: "GET", url: endpoint(address, path, parameters), headers });
}

function answerOf(response: HttpResponse): Answer {
  const refusal = !isSuccess(response) && failure.safeParse(tryParseJson(response.body)).data;
  if (refusal) throw new HttpError(response.quote(`${refusal.errorType}: ${refusal.error} (HTTP ${response.status})`));

  const { data, warnings, infos, isPartial } = readJson(response, success);
  if (isPartial) throw new HttpError("the server answered from only some of its stores, and a part is not judged");
  if (data.resultType === "string") throw new HttpError("the query gives a string, and only numbers are supported");
  const series = data.result.flatMap((one): Series[] =>
    one ? [{ labels: one.labels, samples: one.samples.map(sampleOf) }] : [],
  );
  if (series.length < data.result.length) {
    throw new HttpError("the query gives native histograms. Make numbers of them, as with histogram_quantile()");
  }
  return { type: data.resultType, series, warnings: [...(warnings ?? []), ...(infos ?? [])].map(response.quote) };
}

function seconds(milliseconds: number): string {
  return String(milliseconds / SECOND);
}
