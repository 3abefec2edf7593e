import { CloudWatchClient, GetMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { describe, expect, it } from "vitest";
import type { Reply } from "../../../lab/http-server.ts";
import { signerOf, useAws } from "../../../shared/egress/aws.ts";
import { failureOf, serve } from "../../../shared/egress/caller.ts";
import { providerContextFor, measure, NOW, phaseOf, providerFor } from "./measuring.ts";
import { columns, fluxTable, kayentaAt, nrql, promql, SAMPLES } from "./samples.ts";

/** Measures against a server that gives these replies in turn. */
async function given(name: keyof typeof SAMPLES, replies: Reply | Reply[], overrides?: object) {
  const server = await serve(() => [replies].flat()[server.requests.length - 1]);
  if (name === "cloudWatch") useAws(server.url);
  return { ...(await measure(...SAMPLES[name].at(server.url, overrides))), requests: server.requests };
}

describe("prometheus", () => {
  const one = promql("scalar", [1, "1"]);

  it("asks again by GET where POST is refused", async () => {
    const { result, requests } = await given("prometheus", [{ status: 405 }, one]);
    expect([result, requests[1].method, requests[1].url.searchParams.get("query")]).toEqual([1, "GET", "up"]);
  });

  it("keeps warnings, and the query", async () => {
    const { metadata } = await given("prometheus", promql("vector", [], { warnings: ["a store is down", "b"] }));
    expect(metadata).toEqual({ warnings: '"a store is down", "b"' });
    expect((await providerFor({ prometheus: { query: "up" } })).metadata).toEqual({ ResolvedPrometheusQuery: "up" });
  });

  it.each([
    [[{ metric: {}, histogram: [1, { count: "3" }] }], "native histograms"],
    [[{ metric: {} }], "unexpected shape at data.result[0]"],
    [[{ metric: {}, value: [1, ""] }], "unexpected shape at data.result[0]"],
  ])("does not read %j as 0", async (result, message) => {
    await expect(given("prometheus", promql("vector", result))).rejects.toThrow(message);
  });

  it("does not list every fault of a large reply", async () => {
    const { message } = await failureOf(given("prometheus", promql("vector", Array(400_000).fill(1))));
    expect(message).toMatch(/^prometheus: the reply has an unexpected shape: .{300}$/);
  });

  it("takes its address from Argo's variable when the spec has none", async () => {
    const { url } = await serve(() => one);
    const env = { ARGO_ROLLOUTS_PROMETHEUS_ADDRESS: url };
    expect((await measure({ prometheus: { query: "1" } }, { env })).result).toBe(1);
  });

  it("asks for a whole answer, and refuses a partial one", async () => {
    const { requests } = await given("prometheus", one);
    expect(requests[0].body).toContain("partial_response=false&deny_partial_response=1");
    const partial = promql("vector", [{ metric: {}, value: [1, "0"] }], { isPartial: true });
    await expect(given("prometheus", partial)).rejects.toThrow("only some of its stores");
  });

  it("asks without those parameters where they are refused as unknown, as by Google's", async () => {
    const json = { error: { code: 400, message: 'Unknown name "partial_response": Cannot bind query parameter.' } };
    const { result, requests } = await given("prometheus", [{ status: 400, json }, one]);
    expect([result, requests[1].body.includes("partial")]).toEqual([1, false]);
  });

  it("shows infos with the warnings", async () => {
    const reply = promql("scalar", [1, "1"], { warnings: ["a"], infos: ["not a counter"], isPartial: false });
    expect(await given("prometheus", reply)).toMatchObject({
      result: 1,
      metadata: { warnings: '"a", "not a counter"' },
    });
  });

  it.each(["vector", "matrix"])("takes a %s that is null for no data", async (type) => {
    expect(await given("prometheus", promql(type, null))).toMatchObject({ result: [], noData: true });
  });

  it.each([
    [{ successCondition: "result[0] <= 2" }, "only the first of 2 series is judged"],
    [{ failureCondition: "len(result) == 0 || first(result) > 2" }, "only the first of 2 series is judged"],
    [{ successCondition: "all(result, # <= 2)" }, undefined],
    [{ successCondition: "result[0] <= 2", failureCondition: "result[1] > 2" }, undefined],
    [{ successCondition: "len(result) == 2" }, undefined],
  ])("on two series, with %j, has the warning %j", async (conditions, warnings) => {
    const { url } = await serve(() =>
      promql(
        "vector",
        ["0", "90"].map((value) => ({ metric: {}, value: [1, value] })),
      ),
    );
    const { result, metadata } = await measure({ prometheus: { address: url, query: "up" } }, { conditions });
    expect([result, metadata?.warnings]).toEqual([[0, 90], warnings]);
  });

  it("says why it does not sign for an address that a stack does not list", async () => {
    const server = await serve(() => one);
    const spec = {
      prometheus: { address: server.url, query: "up", authentication: { sigv4: { region: "us-east-2" } } },
    };
    await expect(measure(spec, { deployed: true })).rejects.toThrow("are not signed unless the configuration lists it");
    expect(server.requests).toEqual([]);
  });

  it("signs for any address, but only if sigv4 has something in it", async () => {
    const server = await serve(() => one);
    useAws(server.url);
    const ask = (path: string, sigv4: object) =>
      measure({ prometheus: { address: server.url + path, query: "up", authentication: { sigv4, oauth2: {} } } });
    await ask("/aps-workspaces", { region: "us-east-2" });
    await ask("/aps-workspaces", {});
    await ask("", { region: "us-east-2" });
    expect(server.requests.map((request) => signerOf(request, "own-secret"))).toEqual([
      expect.stringMatching(/^AKIDOWN \d+\/us-east-2\/aps\//),
      "nobody",
      expect.stringMatching(/^AKIDOWN \d+\/us-east-2\/aps\//),
    ]);
  });
});

describe("web", () => {
  it("sends jsonBody as JSON", async () => {
    const { requests } = await given("web", { json: 1 }, { method: "PUT", jsonBody: { a: [1, null] }, jsonPath: "" });
    expect(requests[0]).toMatchObject({
      method: "PUT",
      body: '{"a":[1,null]}',
      headers: { "content-type": "application/json" },
    });
  });

  it.each([
    ["ok", "Successful"],
    ["down", "Failed"],
    ["", "Failed"],
  ])("judges the body %j as text, which is %s", async (body, phase) => {
    const { url } = await serve(() => ({ body }));
    expect(await phaseOf({ web: { url } }, "result == 'ok'")).toBe(phase);
  });

  it.each([
    [{ json: { ok: false } }, "$.ok", "$.ok", "text outside {}"],
    [{ json: [1, 2] }, "{[*]}", 1, "only the first of 2 matches"],
  ])("warns when %j and %s give less than was meant", async (reply, jsonPath, result, warning) => {
    expect(await given("web", reply, { jsonPath })).toMatchObject({
      result,
      metadata: { warnings: expect.stringContaining(warning) },
    });
  });

  it.each([
    [{ body: "" }, "the reply is empty"],
    [{ status: 204 }, "the reply is empty"],
    [{ body: "upstream connect error" }, "not JSON, which jsonPath needs: upstream connect error"],
  ])("does not judge %j where a jsonPath was to select the result", async (reply, message) => {
    await expect(given("web", reply, { jsonPath: "{.errors}" })).rejects.toThrow(message);
  });

  it("says that it does not sign", async () => {
    const overrides = { jsonPath: "", authentication: { sigv4: { region: "us-east-2" } } };
    expect((await given("web", { json: 1 }, overrides)).metadata.warnings).toContain("the request was not signed");
  });

  it("takes a missing field for a mistake, not for a lack of data", async () => {
    await expect(given("web", { json: { check: [] } })).rejects.toThrow(
      "Could not find JSONPath in body: checks is not found",
    );
  });

  it("refuses a reply that is nested without end", async () => {
    const body = "[".repeat(50_000) + "]".repeat(50_000);
    await expect(given("web", { body }, { jsonPath: "" })).rejects.toThrow("nested more than 200 levels");
  });

  it("describes its URL without a password or a query", async () => {
    expect((await providerFor({ web: { url: "https://me:pw@a.example/b?key=1" } })).query).toBe("https://a.example/b");
  });
});

describe("datadog", () => {
  it.each([
    ["datadog v1", { status: "error", error: "Error parsing query", series: [] }],
    ["datadog v2", { errors: "Error parsing query", data: { attributes: { columns: [] } } }],
    ["datadog v2", { data: { errors: "Error parsing query" } }],
  ] as const)("%s does not take an error inside a 200 for no data", async (name, json) => {
    await expect(given(name, { json })).rejects.toThrow("datadog: there were errors in the query: Error parsing query");
  });

  it("v1 does not read a null point as 0", async () => {
    const points = (...values: unknown[]) => ({ json: { series: [{ pointlist: values.map((value) => [1, value]) }] } });
    expect(await given("datadog v1", points(0.9, null))).toMatchObject({ result: 0.9 });
    expect(await given("datadog v1", points(null))).toMatchObject({ result: null, noData: true });
  });

  it("v2 gives a list for a grouped query, even of one group, and names the groups", async () => {
    const tags = (...names: string[]) => ({ type: "group", values: names.map((name) => [name]) });
    const reply = columns(tags("eu", "us"), tags("a", "b"), { type: "number", values: [null, 2] });
    expect(await given("datadog v2", reply)).toMatchObject({
      result: [2],
      value: "[2]",
      metadata: { groups: '[{"name":"us,b","value":2}]' },
    });
    await expect(given("datadog v2", columns(tags("eu"), { values: [1, 2] }))).rejects.toThrow(
      "no group label for row 1",
    );
  });

  it("v2 judges every group, and shows the fifty at each end", async () => {
    const values = Array.from({ length: 300 }, (_, index) => 299 - index);
    const { result, metadata } = await given(
      "datadog v2",
      columns({ type: "group", values: values.map(() => ["host"]) }, { values }),
    );
    const shown = JSON.parse(metadata.groups).map(({ value }: any) => value);
    expect([result.length, shown.length, shown[49], shown[50], metadata.groups_truncated]).toEqual([
      300,
      100,
      49,
      250,
      "true",
    ]);
  });
});

describe("GraphQL", () => {
  it("gives a list for several rows, and no data for a row of nulls", async () => {
    expect((await given("newRelic", nrql({ a: 1 }, { a: 2 }))).result).toEqual([{ a: 1 }, { a: 2 }]);
    expect(await given("newRelic", nrql({ average: null }))).toMatchObject({ result: { average: null }, noData: true });
    expect(await given("newRelic", nrql({ count: 0 }))).toMatchObject({ noData: false });
  });

  it.each(["newRelic", "skywalking"] as const)("from %s is not judged in part", async (name) => {
    const json = { ...nrql({ count: 1 }).json, errors: [{ message: "timed out" }] };
    await expect(given(name, { json })).rejects.toThrow(`${name}: timed out`);
  });
});

describe("wavefront", () => {
  it("gives a list for several series, in which one with no points is not a 0", async () => {
    const timeseries = [{ data: [[NOW / 1000, 3]] }, { data: [] }];
    expect(await given("wavefront", { json: { timeseries } })).toMatchObject({
      result: [3],
      value: "[3.00]",
      metadata: { drift: "[0]" },
    });
    expect(await given("wavefront", { json: { timeseries: [{ data: [] }] } })).toMatchObject({
      phase: "Error",
      noData: true,
    });
  });
});

describe("influxdb", () => {
  it("reads each type of value", async () => {
    const body = fluxTable("boolean", "false") + fluxTable("string", "ok", "") + fluxTable("double", "-Inf");
    expect(await given("influxdb", { body })).toMatchObject({
      result: [false, "ok", null, -Infinity],
      value: "[false ok <nil> -Inf]",
    });
  });

  it.each([
    [
      "#datatype,string,string\r\n#group,true,true\r\n#default,,\r\n,error,reference\r\n,out of memory,897\r\n",
      "the query failed: out of memory",
    ],
    ["#datatype,string,long\r\n", "cut short"],
    [",,0,2026-12-01T13:59:00Z,0.", "cut short"],
    [fluxTable("double", "many"), "not annotated CSV"],
    [fluxTable("double", "1").replace("_value", "mean"), "no _value column"],
  ])("does not judge the rows that come before %j", async (rest, message) => {
    await expect(given("influxdb", { body: fluxTable("double", "1") + rest })).rejects.toThrow(message);
  });
});

describe("cloudWatch", () => {
  const series = (Label: string, Values: number[], StatusCode = "Complete", more = {}) => ({
    Id: "q",
    Label,
    Values,
    StatusCode,
    ...more,
  });
  const page = (MetricDataResults: object[], NextToken?: string) => ({ json: { MetricDataResults, NextToken } });

  it("sends what AWS's own client sends, signed", async () => {
    const metric = { namespace: "Shop", metricName: "Errors", dimensions: [{ name: "Port", value: 80 }] };
    const metricDataQueries = [
      { id: "e", returnData: false, metricStat: { metric, period: "60", stat: "Sum", unit: "Count" } },
      { id: "r", expression: "e / 60", label: "Rate", period: 60 },
    ];
    const server = await serve(() => page([]));
    useAws(server.url);
    await measure(...SAMPLES.cloudWatch.at(server.url, { interval: "1h", metricDataQueries }));
    const Metric = { Namespace: "Shop", MetricName: "Errors", Dimensions: [{ Name: "Port", Value: "80" }] };
    await new CloudWatchClient().send(
      new GetMetricDataCommand({
        StartTime: new Date(NOW - 3_600_000),
        EndTime: new Date(NOW),
        MetricDataQueries: [
          { Id: "e", ReturnData: false, MetricStat: { Metric, Period: 60, Stat: "Sum", Unit: "Count" } },
          { Id: "r", Expression: "e / 60", Label: "Rate", Period: 60 },
        ],
      }),
    );
    const [ours, theirs] = server.requests.map((request) => {
      const { method, target, headers, body } = request;
      const signer = signerOf(request, "own-secret").replace(/\d{8}/, "day");
      return [method, target, headers["content-type"], headers["x-amz-target"], JSON.parse(body), signer];
    });
    expect(ours).toEqual(theirs);
    expect(ours!.at(-1)).toBe("AKIDOWN day/eu-west-1/monitoring/aws4_request");
  });

  it("joins each series over pages", async () => {
    const pages = [
      page([series("a", [1], "PartialData"), series("b", [7]), series("b", [8])], "next"),
      page([series("a", [2])]),
    ];
    const { value, result, requests } = await given("cloudWatch", pages);
    expect([value, result[0].StatusCode, JSON.parse(requests[1].body).NextToken]).toEqual([
      "[[1 2] [7] [8]]",
      "Complete",
      "next",
    ]);
  });

  it.each(["PartialData", "InternalError", "Forbidden"])("does not judge a series that ends as %s", async (status) => {
    await expect(given("cloudWatch", page([series("a", [1], status)]))).rejects.toThrow(`"q" has the status ${status}`);
  });

  it("judges a series that only lacks the minutes in which it divided by zero", async () => {
    const Messages = [{ Code: "ArithmeticError", Value: "dropped" }];
    const outcome = await given("cloudWatch", page([series("a", [1], "PartialData", { Messages })]));
    expect(outcome).toMatchObject({ value: "[[1]]", metadata: { messages: "ArithmeticError: dropped" } });
  });

  it("stops paging at some point", async () => {
    await expect(
      given(
        "cloudWatch",
        Array.from({ length: 10 }, () => page([], "more")),
      ),
    ).rejects.toThrow("more than 10 pages");
  });

  it("is not asked by a deployed function unless egress lists it", async () => {
    const server = await serve(() => page([]));
    const [spec, setting] = SAMPLES.cloudWatch.at(server.url);
    await expect(measure(spec, { ...setting, deployed: true })).rejects.toThrow(
      "not signed unless the configuration lists it",
    );
  });
});

describe("kayenta", () => {
  async function start(execution: object, overrides?: object) {
    const server = await serve(({ method, url }) => {
      if (url.pathname === "/canaryConfig")
        return {
          json: [
            { id: "1", name: "errors" },
            { id: "2", name: "latency" },
          ],
        };
      return { json: method === "POST" ? { canaryExecutionId: "run-1" } : execution };
    });
    const [spec, setting] = kayentaAt(server.url, overrides);
    const outcome = await measure(spec, setting);
    const resume = async () => (await providerFor(spec)).resume(providerContextFor(setting), outcome.metadata);
    return { outcome, resume, requests: server.requests };
  }
  const scored = (score: number, classification = "Pass") => ({
    complete: true,
    result: { judgeResult: { score: { score }, results: [{ classification }] } },
  });

  it("starts an execution over the last interval, and looks again until it is complete", async () => {
    const { outcome, resume, requests } = await start({ complete: false });
    expect(outcome).toEqual({ type: "inFlight", resumeAt: NOW + 15_000, metadata: { canaryExecutionId: "run-1" } });
    expect(await resume()).toEqual(outcome);
    expect(requests.map(({ target }) => target)).toEqual([
      "/canaryConfig?application=shop&configurationAccountName=storage",
      "/canary/2?application=shop&metricsAccountName=metrics&configurationAccountName=configs&storageAccountName=storage",
      "/canary/run-1",
    ]);
    const window = { location: "eu", step: 60, start: "2026-12-01T13:55:00Z", end: "2026-12-01T14:00:00Z" };
    expect(JSON.parse(requests[1]!.body)).toEqual({
      scopes: {
        default: { controlScope: { scope: "stable", ...window }, experimentScope: { scope: "canary", ...window } },
      },
      thresholds: { pass: 90, marginal: 75 },
    });
  });

  it("looks back to the start of the run if told to", async () => {
    const { requests } = await start({}, { lookback: true });
    expect(JSON.parse(requests[1]!.body).scopes.default.controlScope.start).toBe("2026-12-01T13:50:00Z");
  });

  it.each([
    [90, "Successful", "90"],
    [89.9, "Inconclusive", "89"],
    [75, "Inconclusive", "75"],
    [74.9, "Failed", "74"],
  ])("takes a score of %d for %s", async (score, phase, value) => {
    expect(await (await start(scored(score))).resume()).toMatchObject({ type: "judged", phase, value, noData: false });
  });

  it("knows when there is no data", async () => {
    expect(await (await start(scored(0, "Nodata"))).resume()).toMatchObject({ phase: "Failed", noData: true });
  });

  it("says why an execution has no score, or cannot start", async () => {
    const { resume } = await start({ complete: true, exception: { details: { error: "no such account" } } });
    await expect(resume()).rejects.toThrow(/^kayenta: the execution ended with no score: .*no such account/);
    await expect(start({}, { canaryConfigName: "cpu" })).rejects.toThrow('canary config "cpu" is not found');
  });
});
