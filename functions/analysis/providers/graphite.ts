import * as z from "zod";
import { SECOND } from "../../../shared/base/time.ts";
import { readJson } from "../../../shared/egress/http.ts";
import { endpoint } from "../../../shared/egress/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { addressProblems, problems, type Provider } from "./provider.ts";
import { fixedFloat, noDataError, reading } from "./results.ts";

const value = z.union([
  z.number().nullable(),
  // Graphite writes infinity as 1e9999, and some that imitate it write numbers as text.
  z.literal([Infinity, -Infinity]),
  z.string().regex(z.regexes.number).transform(Number),
]);
const rendered = z.array(z.object({ datapoints: z.array(z.tuple([value, z.unknown()])) }));

export const graphite: Provider<ProviderConfig<"graphite">> = {
  describe: ({ address, query }) => ({
    // `from=-5min` counts back from the server's clock.
    history: false,
    shape: "floats",
    results: ["list of numbers"],
    query,
    problems: [
      ...problems({ "address is required": !address, "query is required": !query }),
      ...addressProblems(address),
    ],
  }),

  async measure({ address = "", query = "" }, { http }) {
    const parameters = new URLSearchParams(query.replace(/\s+/g, ""));
    parameters.set("format", "json");
    const url = endpoint(address, "/render", parameters);
    const [first, ...others] = readJson(await http({ method: "GET", url, timeoutMs: 10 * SECOND }), rendered);
    if (!first || first.datapoints.length === 0) return noDataError("no values found");

    const values = first.datapoints.flatMap(([point]) => point ?? []);
    const warnings = `only the first of ${others.length + 1} series is judged`;
    return reading(
      values,
      `[${values.map((one) => fixedFloat(one, 6)).join()}]`,
      others.length > 0 ? { warnings } : undefined,
    );
  },
};
