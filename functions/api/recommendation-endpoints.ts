import * as z from "zod";
import { timestamp } from "../../shared/base/time.ts";
import { parse, suggestion } from "../../shared/base/validation.ts";
import type { Config } from "../../shared/config/config.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { dnsLabel } from "../../shared/config/names.ts";
import type { Records } from "../../shared/engine/ports.ts";
import { NONE } from "../../shared/kinds/run.ts";
import {
  COVERAGE,
  NAMESPACE_CONSTRAINTS,
  RECOMMENDATIONS,
  soleKey,
  type Recommendation,
  type RecommendationList,
} from "../../shared/right-sizing/records.ts";
import { ApiError, type Endpoint, type WebRequest } from "../../shared/server/endpoints.ts";
import { RECOMMENDATIONS_ROUTE } from "./routes.ts";

/** Lambda cannot send a reply of over 6 MB. */
const MAX_PAGE_CHARS = 2 ** 21;

const key = z.string().regex(/^[ -~]{1,1000}$/, "is not a workload's key");
const listQuery = z.strictObject({
  namespace: z.union([z.literal(NONE), dnsLabel]).optional(),
  workload: key.optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(500),
  continue: key.optional(),
});

export function recommendationEndpoints({ config, records }: { config: Config; records: Records }): Endpoint[] {
  async function list({ params: { cluster = "" }, query }: WebRequest): Promise<RecommendationList> {
    const known = clusterConfig(config, cluster);
    const hint = suggestion(cluster, Object.keys(config.clusters));
    if (!known) throw new ApiError(404, `the configuration has no cluster "${cluster}".${hint}`);
    if (!known.podScaler) throw new ApiError(404, `podScaler is off for cluster "${cluster}"`);
    const { prometheus: _private, ...settings } = known.podScaler;
    const wanted = parse(listQuery, Object.fromEntries(query));
    const { namespace } = wanted;

    const [{ items, next }, coverage, facts] = await Promise.all([
      pageOf(records, cluster, wanted),
      records.get(COVERAGE, soleKey(cluster)),
      namespace === undefined ? undefined : records.get(NAMESPACE_CONSTRAINTS, { group: cluster, name: namespace }),
    ]);
    const coveredUntil = coverage && timestamp(coverage.value.until);
    return { items, metadata: { continue: next, coveredUntil, settings, facts: facts?.value } };
  }
  return [{ ...RECOMMENDATIONS_ROUTE, answer: async (request) => ({ status: 200, body: await list(request) }) }];
}

async function pageOf(
  records: Records,
  cluster: string,
  { namespace, workload, limit, continue: after }: z.output<typeof listQuery>,
): Promise<{ items: Recommendation[]; next?: string }> {
  if (workload !== undefined) {
    const one = await records.get(RECOMMENDATIONS, { group: cluster, name: workload });
    return { items: one ? [one.value] : [] };
  }
  const prefix = namespace === undefined ? "" : `${namespace}/`;
  const items: Recommendation[] = [];
  let size = 0;
  for await (const { name, value } of records.list(RECOMMENDATIONS, cluster, after ?? prefix)) {
    if (!name.startsWith(prefix)) break;
    if (items.length === limit || size > MAX_PAGE_CHARS) return { items, next: items.at(-1)?.key };
    items.push(value);
    size += JSON.stringify(value).length;
  }
  return { items };
}
