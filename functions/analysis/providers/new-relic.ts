import * as z from "zod";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { required } from "./context.ts";
import { graphql } from "./graphql.ts";
import { documentReading, noDataError } from "./results.ts";
import { problems, type Provider } from "./provider.ts";

const NERDGRAPH = new Map([
  ["us", "https://api.newrelic.com/graphql"],
  ["eu", "https://api.eu.newrelic.com/graphql"],
]);

const OPERATION = `query ($query: Nrql!, $accountId: Int!, $timeout: Seconds!) {
  actor { account(id: $accountId) { nrql(query: $query, timeout: $timeout) { results } } }
}`;

/** `timeout` limits the query inside New Relic. We wait a little longer, so that its own timeout error can reach us. */
const GRACE = 10 * SECOND;

const rows = z.object({ results: z.array(z.record(z.string(), z.unknown())) });
const data = z.object({ actor: z.object({ account: z.object({ nrql: rows }) }) });

export const newRelic: Provider<ProviderConfig<"newRelic">> = {
  describe: ({ query, timeout = 0 }) => ({
    // NRQL's SINCE counts back from New Relic's clock.
    history: false,
    results: ["map", "list of maps"],
    query,
    metadata: { ResolvedNewRelicQuery: query },
    problems: problems({ "timeout should not be negative": timeout < 0 }),
  }),

  async measure({ query, profile, timeout = 5 }, { http, credentials }) {
    const name = profile || "newrelic";
    const secret = await credentials(name);
    const accountId = required(secret, name, "account-id");
    if (!/^\d+$/.test(accountId)) throw new Error(`the account-id in Secret "${name}" is not a number`);
    const url = secret["base-url-nerdgraph"] || NERDGRAPH.get((secret.region || "us").toLowerCase());
    if (!url)
      throw new Error(`the region in Secret "${name}" is neither us nor eu. Give base-url-nerdgraph for others`);

    const operation = {
      url,
      headers: { "api-key": required(secret, name, "personal-api-key") },
      timeoutMs: timeout * SECOND + GRACE,
      query: OPERATION,
      variables: { query, accountId: Number(accountId), timeout },
    };
    const { results } = (await graphql(http, operation, data)).actor.account.nrql;
    const result = results.length > 1 ? results : results[0];
    if (!result || Object.keys(result).length === 0) return noDataError("no results returned from NRQL query");
    return documentReading(result);
  },
};
