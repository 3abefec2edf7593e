import { messageOf } from "../../../shared/errors.ts";
import { endpoint } from "../../../shared/http/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { parseDuration } from "../../../shared/units/duration.ts";
import { SECOND } from "../../../shared/units/time.ts";
import { required } from "./credentials.ts";
import { lastPoint, scalars } from "./datadog-replies.ts";
import type { ProviderContext, Provider } from "./provider.ts";
import { durationProblems, problems } from "./settings.ts";

type Config = ProviderConfig<"datadog">;

interface Account {
  readonly address: string;
  readonly apiKey: string;
  readonly appKey: string;
}

const DEFAULT_ADDRESS = "https://api.datadoghq.com";

export const datadog: Provider<Config> = {
  describe({ apiVersion = "v1", query, queries = {}, formula, aggregator, interval, requestTimeout, secretRef }) {
    const named = Object.values(queries);
    return {
      history: true,
      shape: "floats",
      // A query with `by {tag}` gives a list.
      results: apiVersion === "v1" ? ["number", "nil"] : ["number", "list of numbers", "nil"],
      query: query || named.join(", "),
      problems: [
        ...problems({
          "must have either a query or queries": !query && named.length === 0,
          "cannot have both a query and queries": query && named.length > 0,
          "queries need apiVersion v2": apiVersion === "v1" && named.length > 0,
          "a formula is only valid with queries": formula && named.length === 0,
          "several queries need a formula": !formula && named.length > 1,
          "aggregator needs apiVersion v2": apiVersion === "v1" && aggregator,
          "secretRef needs a name when it is namespaced": secretRef?.namespaced && !secretRef.name,
        }),
        ...durationProblems("interval", interval),
        ...durationProblems("requestTimeout", requestTimeout),
      ],
    };
  },

  async measure(config, providerContext) {
    const { address, apiKey, appKey } = await accountOf(config, providerContext);
    const to = Math.floor(providerContext.context.now() / SECOND);
    const from = to - Math.floor(parseDuration(config.interval || "5m") / SECOND);
    const common = {
      headers: { "content-type": "application/json", "dd-api-key": apiKey, "dd-application-key": appKey },
      timeoutMs: parseDuration(config.requestTimeout || "10s"),
    };
    if (config.apiVersion === "v2") {
      const url = endpoint(address, "/api/v2/query/scalar");
      return scalars(await providerContext.http({ ...common, method: "POST", url, body: scalarRequest(config, from, to) }));
    }
    const url = endpoint(address, "/api/v1/query", { from: String(from), query: config.query ?? "", to: String(to) });
    return lastPoint(await providerContext.http({ ...common, method: "GET", url }));
  },
};

function scalarRequest(
  { query, queries = {}, formula, aggregator = "last" }: Config,
  from: number,
  to: number,
): string {
  const attributes = {
    from: from * SECOND,
    to: to * SECOND,
    queries: Object.entries(query ? { query } : queries).map(([name, text]) => ({
      aggregator,
      data_source: "metrics",
      name,
      query: text,
    })),
    formulas: formula ? [{ formula }] : [],
  };
  return JSON.stringify({ data: { type: "scalar_request", attributes } });
}

/** The keys and the address always come from one place, so that a spec cannot send the keys elsewhere. */
async function accountOf({ secretRef }: Config, { environment, credentials }: ProviderContext): Promise<Account> {
  const fromSecret = async (name: string, from?: "run"): Promise<Account> => {
    const data = await credentials(name, from);
    const address = data.address || DEFAULT_ADDRESS;
    return { address, apiKey: required(data, name, "api-key"), appKey: required(data, name, "app-key") };
  };
  if (secretRef?.name) return fromSecret(secretRef.name, secretRef.namespaced ? "run" : undefined);
  if (environment.deployed) return fromSecret("datadog");

  const { DD_ADDRESS: address, DD_API_KEY: apiKey, DD_APP_KEY: appKey } = environment.env;
  if (address !== undefined && apiKey && appKey) return { address: address || DEFAULT_ADDRESS, apiKey, appKey };
  return fromSecret("datadog").catch((error: unknown) => {
    throw new Error(`DD_API_KEY, DD_APP_KEY and DD_ADDRESS are not all set, and ${messageOf(error)}`, { cause: error });
  });
}
