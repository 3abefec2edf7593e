import * as z from "zod";
import { parseDuration, SECOND, timestamp, type Instant } from "../../../shared/base/time.ts";
import { endpoint } from "../../../shared/egress/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { graphql } from "./graphql.ts";
import { addressProblems, durationProblems, problems, type Provider } from "./provider.ts";
import { documentReading, noDataError } from "./results.ts";

const data = z.record(z.string(), z.unknown()).nullable();

export const skywalking: Provider<ProviderConfig<"skywalking">> = {
  describe: ({ address, query, interval }) => ({
    history: query?.includes("$duration") ?? false,
    results: ["map"],
    query,
    problems: [
      ...problems({ "address is required": !address, "interval is required": !interval, "query is required": !query }),
      ...addressProblems(address),
      ...durationProblems("interval", interval),
    ],
  }),

  async measure({ address = "", query = "", interval = "" }, { http, context }) {
    const now = context.now();
    const duration = { start: minuteOf(now - parseDuration(interval)), end: minuteOf(now), step: "MINUTE" };
    const operation = { url: endpoint(address, "/graphql"), timeoutMs: 30 * SECOND, query, variables: { duration } };
    const result = await graphql(http, operation, data);
    return result ? documentReading(result) : noDataError("no results returned from SkyWalking query");
  },
};

/** As in `2026-12-01 1405`, in UTC. */
function minuteOf(at: Instant): string {
  return timestamp(at).replace(/T(\d\d):(\d\d).*/, " $1$2");
}
