import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CloudWatchClient, PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { expressionType } from "../../../../shared/egress/promql.ts";
import { queryInstant, queryRange } from "../../../../shared/egress/prometheus.ts";
import { start, type Child } from "../../../lab/child.ts";
import { eventually } from "../../../lab/eventually.ts";
import { scratchFolder } from "../../../lab/folders.ts";
import { startMoto } from "../../../lab/moto.ts";
import { freePort } from "../../../lab/ports.ts";
import { lacks, lacksDebian } from "../../../lab/programs.ts";
import { startPrometheus, type Prometheus } from "../../../lab/prometheus.ts";
import { useAws } from "../../../shared/egress/aws.ts";
import { providerContextFor, measure, phaseOf } from "./measuring.ts";

const MINUTE = 60_000;
const now = Math.floor(Date.now() / MINUTE) * MINUTE;

describe.skipIf(lacks("prometheus"))("a real Prometheus", () => {
  let server: Prometheus;
  const ask = (query: string, more = {}) => ({ prometheus: { address: server.url, query, ...more } });
  const last = (window: string) => ({
    rangeQuery: { start: `now() - duration("${window}")`, end: "now()", step: "1m" },
  });

  beforeAll(async () => {
    // An hour of latency, in whose second half the canary is slower.
    const series = (track: string, slower: number) => ({
      name: "latency",
      labels: { track },
      samples: Array.from({ length: 61 }, (_, minute): [number, number] => [
        now - (60 - minute) * MINUTE,
        100 + (minute % 7) + (minute > 30 ? slower : 0),
      ]),
    });
    server = await startPrometheus({ history: [series("canary", 20), series("stable", 0)] });
  });
  afterAll(() => server.stop());

  it.each([
    ["sort(latency)", { result: [104, 124], value: "[104,124]", noData: false }],
    ["scalar(max(latency)) / 1000", { result: 0.124, value: "0.124", noData: false }],
    ['latency{track="stable"}[90s]', { result: [103, 104] }],
    ["absent_metric", { result: [], noData: true }],
    ["vector(0) / 0", { result: [NaN], value: "[NaN]", noData: true }],
    ["vector(-1) / 0", { result: [-Infinity], value: "[-Inf]", noData: false }],
  ])("answers %s", async (query, expected) => expect(await measure(ask(query), { now })).toMatchObject(expected));

  it("answers for the context's time, and over a range that ends there", async () => {
    const past = { now: now - 29 * MINUTE };
    expect((await measure(ask('latency{track="canary"}', last("2m")), past)).result).toEqual([101, 102, 123]);
    expect(await phaseOf(ask("max(latency)"), "result[0] < 110", { now: now - 40 * MINUTE })).toBe("Successful");
    expect(await phaseOf(ask("max(latency)"), "result[0] < 110", past)).toBe("Failed");
  });

  it("says what is wrong with a query", async () => {
    await expect(measure(ask("sum(latency"))).rejects.toThrow(/^prometheus: bad_data: .*unclosed left parenthesis/);
    await expect(measure(ask('"text"'))).rejects.toThrow("only numbers are supported");
    await expect(measure(ask("latency", last("1d")))).rejects.toThrow("failed to parse rangeQuery.start as time");
  });

  it("gives series with their labels and times", async () => {
    const range = { start: now - MINUTE, end: now, stepMs: MINUTE };
    const { series } = await queryRange(
      providerContextFor().http,
      { address: server.url },
      'latency{track="stable"}',
      range,
    );
    expect(series).toEqual([
      {
        labels: { __name__: "latency", track: "stable" },
        samples: [
          { at: now - MINUTE, value: 103 },
          { at: now, value: 104 },
        ],
      },
    ]);
  });

  it.each([
    ...["1e3 + 0x1f * .5", "time() - 300", "1 > bool 2", "-Inf", "pi() atan2 2", "(scalar (sum(up) by (job))) * (2)"],
    ...[
      'scalar(up{a=")"}) # of up',
      "scalar(up) + up",
      "vector(scalar(up))",
      "hour()",
      '{job="a"}',
      "time:rate5m",
      "scalar_total",
    ],
  ])("gives %s the type that we tell from its text", async (query) => {
    const { type } = await queryInstant(providerContextFor().http, { address: server.url }, query, now);
    expect(expressionType(query)).toBe(type === "scalar" ? "scalar" : "series");
  });

  it("shows podless/compare a slow canary, and only while it is slow", async () => {
    const side = (track: string) => ask(`latency{track="${track}"}`, last("25m"));
    const spec = {
      plugin: {
        "podless/compare": {
          canary: side("canary"),
          baseline: side("stable"),
          direction: "increase",
          minEffect: "10%",
        },
      },
    };
    expect(await measure(spec, { now })).toMatchObject({ phase: "Failed", value: "20" });
    expect(await measure(spec, { now: now - 30 * MINUTE })).toMatchObject({ phase: "Successful", value: "0" });
  });
});

const VICTORIA_METRICS = "/usr/bin/victoria-metrics";

describe.skipIf(lacksDebian("victoria-metrics", VICTORIA_METRICS))("a real VictoriaMetrics", () => {
  // It leaves the last half minute out of an answer, so these questions are about a time before that.
  const at = now - 10 * MINUTE;
  let server: Child;
  let address: string;
  const ask = (query: string, more = {}) => ({ prometheus: { address, query, ...more } });

  beforeAll(async () => {
    const listen = `127.0.0.1:${await freePort()}`;
    address = `http://${listen}`;
    const flags = [`-httpListenAddr=${listen}`, `-storageDataPath=${scratchFolder("victoria")}`];
    server = start(VICTORIA_METRICS, [...flags, "-search.disableCache", "-memory.allowedBytes=200MB"]);
    const lines = [0, 1, 2].flatMap((ago) => [
      `errors{pod="a"} ${ago} ${at - ago * MINUTE}\n`,
      `errors{pod="b"} 90 ${at - ago * MINUTE}\n`,
    ]);
    const load = () => fetch(`${address}/api/v1/import/prometheus`, { method: "POST", body: lines.join("") });
    await eventually(() =>
      load().then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    await eventually(async () => {
      await fetch(`${address}/internal/force_flush`);
      return (await measure(ask("errors"), { now: at })).result.length === 2;
    });
  });
  afterAll(() => server.stop());

  it.each([
    ["sort(errors)", { result: [0, 90], value: "[0,90]", noData: false }],
    ["absent_metric", { result: [], noData: true }],
    ["vector(-1) / 0", { result: [-Infinity], noData: false }],
    // Prometheus gives NaN for the first, and a number that is in no list for the second.
    ["vector(0) / 0", { result: [], noData: true }],
    ["scalar(max(errors))", { result: [90] }],
  ])("answers %s", async (query, expected) => expect(await measure(ask(query), { now: at })).toMatchObject(expected));

  it("answers over a range", async () => {
    const rangeQuery = { start: 'now() - duration("2m")', end: "now()", step: "1m" };
    expect((await measure(ask('errors{pod="a"}', { rangeQuery }), { now: at })).result).toEqual([2, 1, 0]);
  });

  it("passes result[0] on the first of two series, with a warning", async () => {
    const conditions = { successCondition: "result[0] <= 2" };
    expect(await phaseOf(ask("sort(errors)"), conditions.successCondition, { now: at })).toBe("Successful");
    expect((await measure(ask("sort(errors)"), { now: at, conditions })).metadata).toEqual({
      warnings: "only the first of 2 series is judged",
    });
  });

  it("says what is wrong with a query", async () => {
    await expect(measure(ask("sum(errors"))).rejects.toThrow(/^prometheus: 422: .*sum\(errors/);
  });
});

describe.skipIf(lacks("moto"))("moto's CloudWatch", () => {
  it("gives back what AWS's client put there, and no data for what it did not", async () => {
    const moto = await startMoto();
    onTestFinished(async () => {
      await moto.stop();
    });
    const env = useAws(moto.url);
    const MetricData = [3, 2, 2].map((ago) => ({
      MetricName: "Errors",
      Value: 1.5,
      Timestamp: new Date(now - ago * MINUTE),
    }));
    await new CloudWatchClient().send(new PutMetricDataCommand({ Namespace: "Shop", MetricData }));

    const sumOf = (metricName: string) => ({
      cloudWatch: {
        metricDataQueries: [
          { id: "e", metricStat: { metric: { namespace: "Shop", metricName }, period: 60, stat: "Sum" } },
        ],
      },
    });
    expect(await measure(sumOf("Errors"), { now, env })).toMatchObject({
      value: "[[3 1.5]]",
      result: [{ Id: "e", Timestamps: [new Date(now - 2 * MINUTE), new Date(now - 3 * MINUTE)] }],
    });
    expect(await phaseOf(sumOf("Errors"), "all(result[0].Values, {# <= 2})", { now, env })).toBe("Failed");
    expect(await measure(sumOf("Other"), { now, env })).toMatchObject({ value: "[[]]", noData: true });
  });
});

const GRAPHITE = `
import sys, time, whisper
from wsgiref.simple_server import make_server
file = sys.argv[1] + "/errors.wsp"
whisper.create(file, [(60, 60)])
whisper.update_many(file, [(time.time() - 300, 0.5), (time.time() - 180, 2)])
from graphite.wsgi import application
server = make_server("127.0.0.1", 0, application)
print("port", server.server_port, flush=True)
server.serve_forever()
`;

describe.skipIf(lacksDebian("graphite-web", "/usr/bin/graphite-manage"))("a real Graphite", () => {
  it("gives the points that it has, and no data for a gap or an unknown metric", async () => {
    const home = scratchFolder("graphite");
    const data = join(home, "whisper");
    mkdirSync(data);
    const settings = {
      SECRET_KEY: "test",
      STORAGE_DIR: home,
      LOG_DIR: home,
      WHISPER_DIR: data,
      CARBONLINK_HOSTS: [],
      TAGDB: "",
    };
    writeFileSync(
      join(home, "ours.py"),
      Object.entries(settings)
        .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
        .join(""),
    );
    const server = start("/usr/bin/python3", ["-c", GRAPHITE, data], {
      env: { PYTHONPATH: home, GRAPHITE_SETTINGS_MODULE: "ours" },
    });
    onTestFinished(async () => {
      await server.stop();
    });
    const [, port] = await server.printed(/port (\d+)\n/);

    const ask = (query: string) => measure({ graphite: { address: `http://127.0.0.1:${port}`, query } });
    expect(await ask("target=scale(\n  errors, 2\n)&from=-30min")).toMatchObject({
      result: [1, 4],
      value: "[1.000000,4.000000]",
    });
    expect(await ask("target=errors&from=-50min&until=-40min")).toMatchObject({ result: [], noData: true });
    expect(await ask("target=unknown")).toMatchObject({ phase: "Error", noData: true });
    await expect(ask("target=nonsense(errors)")).rejects.toThrow(/^graphite: received non 2xx response code: [45]00/);
  });
});
