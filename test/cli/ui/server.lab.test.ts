import { request } from "node:http";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startDashboard } from "./platform.ts";

let dashboard: Awaited<ReturnType<typeof startDashboard>>;
beforeAll(async () => void (dashboard = await startDashboard()));
afterAll(() => dashboard.stop());

it.each([
  ["GET", "/v1/runs", {}, 200],
  ["GET", "/v1/runs", { origin: "https://elsewhere.invalid" }, 403],
  ["GET", "/", { host: "rebound.invalid" }, 403],
  ["GET", "/v1/clusters/prod/hook-token", {}, 404],
  ["GET", "/v1/runs/%2E%2E/clusters/prod", {}, 400],
  ["POST", "/v1/runs/prod/shop/AnalysisRun", {}, 405],
  ["POST", "/v1/runs/prod/shop/AnalysisRun/checkout/1/stop", {}, 404],
])("podless ui answers %s %s with %j by %i", async (method, path, headers, status) => {
  const { hostname, port } = new URL(dashboard.url);
  const answer = new Promise((resolve) =>
    request({ hostname, port, path, method, headers }, (response) => resolve(response.resume().statusCode)).end(),
  );
  expect(await answer).toBe(status);
});
