import { SECOND, type Instant } from "../../../shared/base/time.ts";
import type { PrometheusConfig } from "../../../shared/config/pod-scaler.ts";
import type { EgressClient } from "../../../shared/egress/client.ts";
import { awsEndpoint, covers, destinationsFor } from "../../../shared/egress/destinations.ts";
import { HttpError } from "../../../shared/egress/http.ts";
import {
  queryInstant,
  queryRange,
  type Answer,
  type PrometheusServer,
  type Range,
  type Series,
} from "../../../shared/egress/prometheus.ts";
import type { CheckContext } from "../../../shared/engine/reconciler.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { secretData } from "../../../shared/kubernetes/objects.ts";
import { SECRETS } from "../../../shared/kubernetes/resources.ts";

/** About half a million samples. Parsed, an answer takes some ten times its size. */
const MAX_RESPONSE_BYTES = 12 * 2 ** 20;
const TIMEOUT_MS = 45 * SECOND;

/** One cluster's series. */
export interface UsageSource {
  /** Label matchers that every selector must have. */
  readonly matchers: readonly string[];
  instant(query: string, at: Instant): Promise<readonly Series[]>;
  range(query: string, range: Range): Promise<readonly Series[]>;
}

export type OpenUsageSource = (
  cluster: string,
  config: PrometheusConfig,
  context: CheckContext,
) => Promise<UsageSource>;

export function prometheusSource(network: EgressClient): OpenUsageSource {
  return async (cluster, config, context) => {
    const { address, labels = {} } = config;
    const url = new URL(address);
    const listed = destinationsFor(context.config, cluster).find((entry) => covers(entry, url, "default"));
    const { token, username, password } = await credentials(cluster, config, context);
    const sigv4 = (config.sigv4 ?? listed?.sigv4 ?? awsEndpoint(url)) && { ...listed?.sigv4, ...config.sigv4 };
    const server: PrometheusServer = {
      address,
      timeoutMs: TIMEOUT_MS,
      maxBytes: MAX_RESPONSE_BYTES,
      headers: { ...config.headers, ...(token && { authorization: `Bearer ${token}` }) },
      authentication: { basicAuth: { username, password }, sigv4 },
    };
    const http = network.client({ cluster, namespace: NONE, context });
    const seriesOf = ({ series, warnings }: Answer): readonly Series[] => {
      if (warnings.length > 0)
        context.log.warn("Prometheus answered with warnings", { warnings: warnings.slice(0, 3) });
      return series;
    };
    return {
      matchers: Object.entries(labels).map(([name, value]) => `${name}=${JSON.stringify(value)}`),
      instant: async (query, at) => seriesOf(await queryInstant(http, server, query, at)),
      range: async (query, range) => seriesOf(await queryRange(http, server, query, range)),
    };
  };
}

const OVER_A_LIMIT = [
  // Prometheus, and the proxy of an API server.
  /(larger|more) than \d|too many samples/,
  // Mimir, Cortex and Amazon Managed Prometheus.
  /the query (exceeded|hit)/,
  // Thanos.
  /exceeded \w+ limit|limit \d+ violated/,
  // VictoriaMetrics quotes the whole query before the cause, so only its type of error is sure to be in the message.
  /^422: |-search\.max/,
];
const TIMED_OUT = /^timeout: |query timed out|deadline exceeded|did not answer within|response code: 504/;

/** Whether the answer was over our size limit or over a limit of the server, so that a narrower query may work. */
export function isQueryTooLarge(error: unknown): boolean {
  return error instanceof HttpError && (error.tooLarge || OVER_A_LIMIT.some((words) => words.test(error.message)));
}

export function isQueryTooSlow(error: unknown): boolean {
  return error instanceof HttpError && TIMED_OUT.test(error.message);
}

async function credentials(
  cluster: string,
  { secret }: PrometheusConfig,
  context: CheckContext,
): Promise<Partial<Record<"token" | "username" | "password", string>>> {
  if (!secret) return {};
  const object = await (await context.cluster(cluster)).get(SECRETS, secret);
  const data = object && secretData(object);
  const [token, username, password] = ["token", "username", "password"].map((key) => data?.[key]?.trim());
  if (token) return { token };
  if (username && password) return { username, password };
  throw new Error(
    `there is no Secret ${secret.namespace}/${secret.name} with the key "token", or "username" and "password"`,
  );
}
