import { expect, it } from "vitest";
import { recommendationEndpoints } from "../../../functions/api/recommendation-endpoints.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";
import { MemoryRecords } from "../../simulation/memory-store.ts";
import { storeRecommendation } from "../admission/webhook.ts";

const KEYS = ["a/Job/x", "shop-2/Job/x", "shop/Job/x", "shop/Job/y", "shop/Job/z", "shops/Job/x"];
const podScaler = { mode: "enforce", prometheus: { address: "http://127.0.0.1:9", headers: { tenant: "t" } } };
const config = configSchema.parse({ clusters: { prod: { podScaler }, off: {} } });
const records = new MemoryRecords();
for (const key of KEYS) await storeRecommendation(records, "prod", key, {});

async function get(query: string, cluster = "prod"): Promise<any> {
  const request = { method: "GET", path: `/v1/clusters/${cluster}/recommendations`, headers: {}, body: "", caller: "" };
  return dispatch(
    recommendationEndpoints({ config, records }),
    { ...request, query: new URLSearchParams(query) },
    SILENT_LOG,
  );
}

async function pages(query: string): Promise<string[][]> {
  const { items, metadata } = (await get(query)).body;
  const rest = metadata.continue ? await pages(`${query}&continue=${metadata.continue}`) : [];
  return [items.map(({ key }: any) => key), ...rest];
}

it("lists all, one namespace's or one workload's, a page at a time", async () => {
  expect(await pages("limit=3")).toEqual([KEYS.slice(0, 3), KEYS.slice(3)]);
  expect(await pages("limit=2&namespace=shop")).toEqual([["shop/Job/x", "shop/Job/y"], ["shop/Job/z"]]);
  expect(await pages("workload=shop/Job/y")).toEqual([["shop/Job/y"]]);
});

it("tells the settings, but not how Prometheus is reached", async () => {
  expect((await get("")).body.metadata.settings).toEqual({ mode: "enforce" });
});

it.each([
  ["", "prd", 404, 'Did you mean "prod"?'],
  ["", "off", 404, "podScaler is off"],
  ["limit=0", "prod", 400, "limit"],
  ["namepsace=shop", "prod", 400, 'Did you mean "namespace"?'],
])("refuses %j for %s", async (query, cluster, status, message) => {
  expect(await get(query, cluster)).toMatchObject({ status, body: { message: expect.stringContaining(message) } });
});
