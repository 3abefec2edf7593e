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
    const server: PrometheusServer = {
      address,
      timeoutMs: TIMEOUT_MS,
      maxBytes: MAX_RESPONSE_BYTES,
      headers: { ...config.headers, ...(token && { authorization: `Bearer ${token}` }) },
      authentication: { basicAuth: { username, password }, sigv4: listed?.sigv4 ?? (awsEndpoint(url) && {}) },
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

/** Whether a narrower query may work, because this one hit our size limit, or a limit of Prometheus or Mimir. */
export function isQueryTooLarge(error: unknown): boolean {
  return (
    error instanceof HttpError &&
    (error.tooLarge || /(larger|more) than \d|too many samples|the query (exceeded|hit)/.test(error.message))
  );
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
