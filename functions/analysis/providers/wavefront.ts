import * as z from "zod";
import { SECOND } from "../../../shared/base/time.ts";
import { readJson } from "../../../shared/egress/http.ts";
import { endpoint } from "../../../shared/egress/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { required } from "./context.ts";
import { problems, type Provider } from "./provider.ts";
import { fixedFloat, noDataError, reading } from "./results.ts";

const TOKENS = "wavefront-api-tokens";

const point = z.tuple([z.number(), z.number()]).transform(([second, value]) => ({ second, value }));
const chart = z
  .object({
    query: z.string().optional(),
    warnings: z.string().nullish(),
    errorMessage: z.string().nullish(),
    timeseries: z.array(z.object({ data: z.array(point).nullish() })).nullish(),
  })
  // It leaves `timeseries` out when nothing matches, but an answer has something.
  .refine((reply) => Object.keys(reply).length > 0);

export const wavefront: Provider<ProviderConfig<"wavefront">> = {
  describe: ({ address, query }) => ({
    history: true,
    shape: "floats",
    results: ["number", "list of numbers"],
    query,
    problems: problems({ "address is required": !address, "query is required": !query }),
  }),

  async measure({ address = "", query = "" }, { http, context, credentials }) {
    // The address is the token's key, so a token goes nowhere else.
    const token = required(await credentials(TOKENS), TOKENS, address);
    const now = Math.floor(context.now() / SECOND);
    const parameters = { q: query, s: String(now * SECOND), e: String(now * SECOND), g: "s", p: "1", i: "true" };
    const response = await http({
      method: "GET",
      url: endpoint(address.includes("://") ? address : `https://${address}`, "/api/v2/chart/api", parameters),
      headers: { authorization: `Bearer ${token}`, accept: "application/json" },
      timeoutMs: 30 * SECOND,
    });
    const { timeseries, warnings, errorMessage } = readJson(response, chart);
    if (errorMessage) throw new Error(response.quote(errorMessage));

    const distance = ({ second }: z.output<typeof point>): number => Math.abs(second - now);
    const points = (timeseries ?? []).flatMap(
      ({ data }) => data?.toSorted((a, b) => distance(a) - distance(b))[0] ?? [],
    );
    const warned = warnings ? { warnings: response.quote(warnings) } : undefined;
    if (points.length === 0) return noDataError("No TimeSeries found in response from Wavefront", warned);

    // Whether `result` is a list must not depend on which series happen to have a point.
    const single = timeseries?.length === 1;
    const text = (items: readonly (string | number)[]): string => (single ? items.join() : `[${items.join()}]`);
    const values = points.map(({ value }) => value);
    return reading(single ? values[0] : values, text(values.map((value) => fixedFloat(value, 2))), {
      ...warned,
      timestamps: text(points.map(({ second }) => Math.trunc(second))),
      drift: text(points.map(({ second }) => Math.trunc(second - now))),
    });
  },
};
