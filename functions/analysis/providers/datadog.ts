import * as z from "zod";
import { messageOf } from "../../../shared/base/errors.ts";
import { parseDuration, SECOND } from "../../../shared/base/time.ts";
import { readJson, type HttpResponse } from "../../../shared/egress/http.ts";
import { endpoint } from "../../../shared/egress/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { required } from "./context.ts";
import {
  durationProblems,
  problems,
  type Metadata,
  type Provider,
  type ProviderContext,
  type Reading,
} from "./provider.ts";
import { plainFloat, reading } from "./results.ts";

const MAX_GROUPS_SHOWN = 100;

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
      return scalars(
        await providerContext.http({ ...common, method: "POST", url, body: scalarRequest(config, from, to) }),
      );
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

// Datadog reports a bad query inside a 200. Taking that for "no data" would pass `default(result, 0) < 1`.
const timeseriesReply = z.union([
  z.object({ error: z.string().min(1) }),
  z.object({
    status: z.literal("ok").optional(),
    series: z
      .array(z.object({ pointlist: z.array(z.tuple([z.number(), z.number().nullable()])).nullish() }))
      .nullable(),
  }),
]);

const column = z.discriminatedUnion("type", [
  z.object({ type: z.literal("group"), values: z.array(z.array(z.string()).nullable()) }),
  z.object({ type: z.literal("number").optional(), values: z.array(z.number().nullable()).nullish() }),
]);
const queryErrors = z.object({ errors: z.union([z.string().min(1), z.array(z.string()).min(1)]) });
const scalarReply = z.union([
  queryErrors,
  z.object({ data: queryErrors }).transform(({ data }) => data),
  z.object({ data: z.object({ attributes: z.object({ columns: z.array(column).nullish() }).optional() }) }),
]);

/** v1: the first series' last point that has a value. */
function lastPoint(response: HttpResponse): Reading {
  const reply = readJson(response, timeseriesReply);
  if ("error" in reply) throw new Error(`there were errors in the query: ${response.quote(reply.error)}`);
  const [first, ...others] = reply.series ?? [];
  const value = first?.pointlist?.flatMap(([, point]) => point ?? []).at(-1);
  if (value === undefined) return reading(null, "[]");
  const warnings = `only the first of ${others.length + 1} series is judged`;
  return reading(value, plainFloat(value), others.length > 0 ? { warnings } : undefined);
}

/** v2: the first column of numbers. It is a list if the query is grouped, however many groups there are. */
function scalars(response: HttpResponse): Reading {
  const reply = readJson(response, scalarReply);
  if ("errors" in reply) throw new Error(`there were errors in the query: ${response.quote(String(reply.errors))}`);
  const columns = reply.data.attributes?.columns ?? [];
  const tags = columns.filter((one) => one.type === "group");
  const rows = (columns.find((one) => one.type !== "group")?.values ?? []).flatMap((value, row) => {
    if (value === null) return [];
    const names = tags.map(({ values }) => values[row]?.join(","));
    if (!names.every(Boolean)) throw new Error(`the reply has no group label for row ${row}`);
    return { name: names.join(","), value };
  });

  const [first] = rows;
  if (!first) return reading(null, "[]");
  if (tags.length === 0) return reading(first.value, plainFloat(first.value));
  const values = rows.map(({ value }) => value);
  return reading(values, `[${values.map(plainFloat).join(",")}]`, groupsOf(rows));
}

/** With many groups, only the lowest and the highest are kept, since either end could be the bad one. */
function groupsOf(rows: readonly { readonly name: string; readonly value: number }[]): Metadata {
  if (rows.length <= MAX_GROUPS_SHOWN) return { groups: JSON.stringify(rows) };
  const ends = rows
    .toSorted((a, b) => a.value - b.value)
    .toSpliced(MAX_GROUPS_SHOWN / 2, rows.length - MAX_GROUPS_SHOWN);
  return { groups: JSON.stringify(ends), groups_truncated: "true" };
}
