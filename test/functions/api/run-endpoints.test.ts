import { randomUUID } from "node:crypto";
import { afterAll, describe, expect, it } from "vitest";
import { openDatabase } from "../../../cli/local/database.ts";
import { runEndpoints } from "../../../functions/api/run-endpoints.ts";
import { dynamoStore } from "../../../shared/lambda/dynamo-store.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { runOfObject } from "../../../shared/kinds/run-object.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";

const database = await openDatabase();
afterAll(() => database.close());
const store = dynamoStore(database.table);
const config = configSchema.parse({ clusters: { prod: { namespaces: ["shop", "billing"], analysis: {} }, bare: {} } });
const workQueue = { send: async () => undefined, sendAll: async () => undefined };
const endpoints = runEndpoints({ config, store, workQueue, now: Date.now, newRevision: randomUUID }, SILENT_LOG);

async function call(
  method: string,
  target: string,
  body?: unknown,
  headers = {},
): Promise<{ status: number; body: any }> {
  const [path = "", query] = target.split("?");
  const text = typeof body === "object" ? JSON.stringify(body) : ((body as string | undefined) ?? "");
  const response = await dispatch(
    endpoints,
    { method, path, query: new URLSearchParams(query), headers, body: text, caller: "arn:alice" },
    SILENT_LOG,
  );
  return JSON.parse(JSON.stringify(response));
}

const SHOP = "/v1/runs/prod/shop/AnalysisRun";
const manifest = (metadata: object = { name: "canary" }, metric = {}) => ({
  apiVersion: "argoproj.io/v1alpha1",
  kind: "AnalysisRun",
  metadata,
  spec: { metrics: [{ name: "m", provider: { web: { url: "https://metrics.example" } }, ...metric }] },
});

describe("starting a run", () => {
  it("stores who started it, and nothing that the caller says of its state", async () => {
    const annotations = {
      "podless.dev/started-by": "root",
      "podless.dev/stop": "user: x",
      "podless.dev/timeout": "5m",
    };
    const { status, body } = await call("POST", SHOP, {
      ...manifest({ generateName: "canary-", annotations }),
      status: { phase: "Successful" },
    });
    expect([status, body.id]).toEqual([201, expect.stringMatching(/^prod\/shop\/AnalysisRun\/canary\/[0-9a-f]{16}$/)]);
    const run = runOfObject((await call("GET", `/v1/runs/${body.id}`)).body);
    expect(run).toMatchObject({ id: body.id, startedBy: "arn:alice", stop: undefined, status: { phase: "Pending" } });
    expect(Math.round((run.deadline! - run.createdAt) / 60_000)).toBe(5);
  });

  it("makes one run for one Idempotency-Key, and refuses the key for another manifest", async () => {
    const key = { "idempotency-key": "build 7" };
    const [first, again] = [await call("POST", SHOP, manifest(), key), await call("POST", SHOP, manifest(), key)];
    expect([first.status, again.status, again.body.id]).toEqual([201, 200, first.body.id]);
    expect((await call("POST", SHOP, manifest(undefined, { count: 1 }), key)).status).toBe(409);
    expect((await call("POST", SHOP, manifest())).body.id).not.toBe(first.body.id);
  });

  it.each([
    [400, /not JSON/, SHOP, "{"],
    [400, /sucessCondition.*successCondition/, SHOP, manifest(undefined, { sucessCondition: "true" })],
    [400, /interval/, SHOP, manifest(undefined, { count: 2 })],
    [400, /metadata.name: is required/, SHOP, manifest({})],
    [400, /cannot be a run's name/, SHOP, manifest({ name: "../x" })],
    [400, /metadata.namespace: is "billing"/, SHOP, manifest({ name: "x", namespace: "billing" })],
    [400, /kind: is "Drill"/, SHOP, { ...manifest(), kind: "Drill" }],
    [400, /has no unit/, SHOP, manifest({ name: "x", annotations: { "podless.dev/timeout": "5" } })],
    [400, /Idempotency-Key: must not be empty/, SHOP, manifest(), { "idempotency-key": "" }],
    [400, /no cluster "prd".*"prod"/, "/v1/runs/prd/shop/AnalysisRun", manifest()],
    [400, /no cluster "constructor"/, "/v1/runs/constructor/shop/AnalysisRun", manifest()],
    [400, /analysis is off/, "/v1/runs/bare/shop/AnalysisRun", manifest()],
    [400, /not among the namespaces/, "/v1/runs/prod/kube-system/AnalysisRun", manifest()],
    [404, /no kind "Analysisrun".*"AnalysisRun"/, "/v1/runs/prod/shop/Analysisrun", manifest()],
    [413, /over the limit/, SHOP, manifest(undefined, { successCondition: "x".repeat(200_000) })],
  ])("answers %d with %s, and stores nothing", async (status, message, path, body, headers?: object) => {
    const before = await store.list({ limit: 100 });
    expect(await call("POST", path, body, headers)).toMatchObject({
      status,
      body: { message: expect.stringMatching(message) },
    });
    expect(await store.list({ limit: 100 })).toEqual(before);
  });
});

describe("the other routes", () => {
  it("keep a scoped list to its path, whatever the query says", async () => {
    const { body: billing } = await call("POST", "/v1/runs/prod/billing/AnalysisRun", manifest());
    await call("POST", SHOP, manifest());
    const { body } = await call("GET", "/v1/runs/prod/billing/AnalysisRun?namespace=shop");
    expect(body.items.map((item: any) => runOfObject(item).id)).toEqual([billing.id]);
  });

  it("stop a run in the caller's name, and answer 409 once it has ended", async () => {
    const [{ body: live }, { body: done }] = [
      await call("POST", SHOP, manifest()),
      await call("POST", SHOP, manifest()),
    ];
    const stopped = await call("POST", `/v1/runs/${live.id}/stop`);
    expect([stopped.status, runOfObject(stopped.body).stop]).toEqual([
      202,
      { cause: "user", message: "stopped by arn:alice" },
    ]);

    const item = (await store.read(done.id))!;
    await store.write({ ...item, run: { ...item.run, status: { phase: "Successful" } } }, item.revision);
    expect((await call("POST", `/v1/runs/${done.id}/stop`)).status).toBe(409);
  });

  it.each([
    [404, "GET", `${SHOP}/canary/none`],
    [404, "POST", `${SHOP}/canary/none/stop`],
    [404, "GET", "/v2"],
    [405, "DELETE", `${SHOP}/canary/none`],
    [400, "GET", "/v1/runs?phase=failed"],
    [400, "GET", "/v1/runs?phse=Failed"],
    [400, "GET", "/v1/runs?limit=0"],
    [400, "GET", "/v1/runs?continue=x"],
    [200, "GET", "/healthz"],
  ])("answer %d to %s %s", async (status, method, path) => expect((await call(method, path)).status).toBe(status));
});
