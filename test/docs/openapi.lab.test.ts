import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { DEFINITIONS } from "../../functions/registry.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { PHASES } from "../../shared/kinds/run.ts";
import type { Child } from "../lab/child.ts";
import { startCli } from "../lab/cli.ts";
import { ROOT, scratchFile } from "../lab/folders.ts";

const text = readFileSync(join(ROOT, "docs/reference/openapi.yaml"), "utf8");
const written = JSON.parse(JSON.stringify(parse(text)));
const description: any = new Validator().resolveRefs({ specification: structuredClone(written) });
const operations = Object.entries<any>(description.paths).flatMap(([path, { parameters: _, ...methods }]) =>
  Object.entries<any>(methods).map(([method, operation]) => ({ method: method.toUpperCase(), path, ...operation })),
);

let serve: Child;
let url: string;

beforeAll(async () => {
  // With no kubeconfig the cluster is out of reach, which no route minds.
  const podScaler = { prometheus: { address: "http://127.0.0.1:1" } };
  const config = scratchFile("podless.yaml", { clusters: { prod: { namespaces: ["shop"], analysis: {}, podScaler } } });
  serve = startCli(["serve", "--port=0", `--config=${config}`]);
  url = (await serve.printed(/Serving on (\S+)/))[1]!;
});
afterAll(() => serve.stop());

it("is valid OpenAPI", async () => {
  expect(await new Validator().validate(written)).toEqual({ valid: true });
});

it("has every route and no other, and says which need a signature", () => {
  const routes = DEFINITIONS.flatMap(({ routes = [] }) => routes);
  expect(operations.map(({ method, path, security }) => `${method} ${path} ${!security}`).sort()).toEqual(
    routes.map(({ method, path, access }) => `${method} ${path} ${access === "iam"}`).sort(),
  );
});

it("has every kind and phase", () => {
  const { Kind, Phase } = description.components.schemas;
  expect([Kind.enum, Phase.enum.toSorted()]).toEqual([KINDS.map(({ name }) => name).sort(), PHASES.toSorted()]);
});

it("describes what each route really answers", async () => {
  const untried = new Set(operations.map(({ operationId }) => operationId));
  async function call(id: string, params: object, status: number, { body, query = "", headers }: any = {}) {
    const { method, path, responses } = operations.find(({ operationId }) => operationId === id);
    const filled = path.replace(/\{(\w+)\}/g, (_: string, name: string) => ({ cluster: "prod", ...params })[name]);
    const reply = await fetch(`${url}${filled}?${query}`, { method, headers, body: JSON.stringify(body) });
    const json: any = await reply.json();
    expect(reply.status, `${id}: ${JSON.stringify(json)}`).toBe(status);
    expect(
      z.fromJSONSchema(responses[status].content["application/json"].schema).safeParse(json).error,
      id,
    ).toBeUndefined();
    untried.delete(id);
    return json;
  }

  const scope = { cluster: "-", namespace: "-", kind: "AnalysisRun" };
  const metrics = [{ name: "up", interval: "1h", provider: { web: { url: `${url}/healthz` } } }];
  const body = { apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisRun", metadata: { name: "up" }, spec: { metrics } };
  const headers = { "idempotency-key": "1" };
  const { id } = await call("startRun", scope, 201, { body, headers });
  await call("startRun", scope, 200, { body, headers });
  await call("startRun", scope, 409, { body: { ...body, metadata: { name: "up", labels: { a: "b" } } }, headers });
  await call("startRun", scope, 400, { body: { ...body, spec: { metrics: [{}] } } });
  await call("startRun", scope, 413, { body: "x".repeat(200_000) });
  const run = { ...scope, name: "up", occasion: id.split("/").at(-1) };
  await call("getRun", run, 200);
  await call("getRun", { ...run, name: "down" }, 404);
  await call("stopRun", run, 202);
  expect((await call("listRuns", {}, 200)).items).not.toEqual([]);
  await call("listRunsOfScope", scope, 200);
  for (const each of ["listClusters", "listRecommendations", "getReport", "getHealth"]) await call(each, {}, 200);
  await call("getProbe", await call("startProbe", {}, 202), 200);

  for (const each of ["getStatus", "getMatches"]) await call(each, {}, 200);
  await call("setMatches", {}, 200, { body: { matches: { "team-*": ["team-a"] } } });

  const token = await call("getHookToken", {}, 200);
  const request = { uid: "1", operation: "CREATE", kind: { group: "", version: "v1", kind: "Pod" }, object: {} };
  const review = { body: { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request } };
  for (const hook of ["admitPod", "noteChange"]) {
    await call(hook, token, 200, review);
    await call(hook, { token: "wrong" }, 401, review);
  }
  // `serve` has no self-test. The rehearsal calls these.
  expect([...untried]).toEqual(["startSelfTest", "getSelfTest"]);
});

it.each(operations.filter(({ parameters }) => parameters?.some((each: any) => each.in === "query")))(
  "names only parameters that $operationId takes",
  async ({ path, parameters }) => {
    const filled = path.replace("{cluster}", "prod").replace("{namespace}", "shop").replace("{kind}", "AnalysisRun");
    const query = [...parameters.map(({ name }: any) => name), "unheard"].map((name) => `${name}=1`).join("&");
    const { problems }: any = await (await fetch(`${url}${filled}?${query}`)).json();
    const unknown = problems.filter(({ message }: any) => /unknown/.test(message));
    expect(unknown.map((problem: any) => JSON.stringify(problem))).toEqual([expect.stringContaining("unheard")]);
  },
);
