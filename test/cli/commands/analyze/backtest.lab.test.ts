import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { replayAll } from "../../../../cli/commands/analyze/backtest.ts";
import { localAccess } from "../../../../cli/session.ts";
import { HOUR, MINUTE } from "../../../../shared/base/time.ts";
import { configSchema } from "../../../../shared/config/config.ts";
import { parseRunSpec } from "../../../../shared/kinds/analysis-run/spec.ts";
import { runCli } from "../../../lab/cli.ts";
import { startHttpServer, type HttpServer, type Reply } from "../../../lab/http-server.ts";
import { lacks } from "../../../lab/programs.ts";
import { gate, iso, QUERY, weekWithAnIncident } from "./history.ts";

describe.skipIf(lacks("prometheus"))("a backtest against a real Prometheus", () => {
  let week: Awaited<ReturnType<typeof weekWithAnIncident>>;
  let proxy: HttpServer;
  let alterRange: ((reply: any) => Reply) | undefined;

  beforeAll(async () => {
    week = await weekWithAnIncident();
    proxy = await startHttpServer(async ({ target, body }) => {
      const reply = await fetch(week.prometheus.url + target, { method: "POST", body: new URLSearchParams(body) });
      const json = await reply.json();
      return alterRange && target.endsWith("_range") ? alterRange(json) : { status: reply.status, json };
    });
  });
  afterAll(() => Promise.all([proxy.stop(), week.prometheus.stop()]));

  /** Twelve starts around the incident, from ranges and then from single points. */
  async function bothWays(query: string, fields: object = {}, policy?: string) {
    const headers = [{ key: "x-token", value: "{{args.token}}" }];
    const metric = (name: string, query: string, more: object) => ({
      name,
      interval: "1m",
      count: 5,
      failureLimit: 1,
      successCondition: "len(result) > 0 && result[0] >= 0.95",
      provider: { prometheus: { address: proxy.url, query, headers } },
      ...more,
    });
    const spec = parseRunSpec({
      args: [{ name: "token", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }],
      metrics: [metric("m", query, fields), metric("other", "vector(1)", { interval: "2m", count: 2 })],
    });
    const subject = {
      analysis: {
        name: "gate",
        placement: { cluster: "-", namespace: "-" },
        spec,
        annotations: policy === undefined ? undefined : { "podless.dev/no-data": policy },
      },
      access: localAccess({ config: configSchema.parse({}), env: {} }, {}),
      secrets: [{ name: "s", data: { k: "hunter2hunter2" } }],
      timeout: 8 * MINUTE,
    };
    const starts = Array.from({ length: 12 }, (_, index) => week.incident + (5 * index - 15) * MINUTE);
    const before = proxy.requests.length;
    const { runs } = await replayAll(subject, starts, 5 * MINUTE);
    const requests = proxy.requests.length - before;
    expect(runs).toEqual((await replayAll(subject, starts)).runs);
    return { requests, phases: new Set(runs.map(({ status }) => status.phase)) };
  }

  const GAPPED = `(${QUERY}) > 0.9`;

  it.each<[string, string, object?, string?]>([
    ["a ratio", QUERY],
    ["a scalar", `scalar(${QUERY})`, { successCondition: "result >= 0.95" }],
    ["NaN", `0 / (${QUERY} > bool 0.9) + 1`],
    ["gaps", GAPPED, { initialDelay: "90s" }],
    ["gaps that are Errors", GAPPED, { successCondition: "result[0] > 0" }],
    ["gaps that are waited for", GAPPED, {}, "wait"],
    ["a condition that reads the clock", "vector(1)", { successCondition: "now().Minute() < 30" }],
    ["a single measurement", QUERY, { count: null, interval: null, failureLimit: 0 }],
    ["a condition that holds a secret", QUERY, { successCondition: "result[0] > 0.9 || int('{{args.token}}') > 0" }],
  ])("gives the runs that single points give, from a few requests, for %s", async (_, query, fields, policy) => {
    const { requests, phases } = await bothWays(query, fields, policy);
    expect(requests).toBeLessThanOrEqual(20);
    expect(phases.size).toBeGreaterThan(1);
  });

  it.each<[string, string, object?]>([
    ["several series, whose order a range would change", "sort(rate(requests[3m]))"],
    ["a query that reads the range", 'sum(rate(requests{code="500"}[3m] @ end()))'],
    ["a range selector, which a range query refuses", 'requests{code="500"}[2m]'],
    ["a query that does not parse", "sum("],
    ["a metric that only the timeout ends", QUERY, { count: null }],
  ])("gives them too for %s", async (_, query, fields) => {
    expect((await bothWays(query, fields)).phases.size).toBeGreaterThan(0);
  });

  const withPoints = (change: (point: [number, string]) => unknown) => (json: any) => {
    for (const series of json.data.result) series.values = series.values.map(change);
    return { json };
  };

  it.each<[string, (reply: any) => Reply]>([
    ["moves a range's points", withPoints(([at, value]) => [at - 7, value])],
    ["gives other values in a range", withPoints(([at]) => [at, "0.99"])],
    ["refuses ranges", () => ({ status: 422, body: "too many samples" })],
    ["asks to wait at each range", () => ({ status: 429, headers: { "retry-after": "0" } })],
  ])("asks for single points if the server %s", async (_, alter) => {
    alterRange = alter;
    const { phases } = await bothWays(QUERY).finally(() => (alterRange = undefined));
    expect(phases).toEqual(new Set(["Successful", "Failed"]));
  });

  const backtest = (...flags: string[]) =>
    runCli(["analyze", gate(week.prometheus.url, { count: 5 }), "--at", iso(week.start + 60 * HOUR), ...flags]);

  it("leaves no gap by default, and so finds an outage that hourly starts miss", async () => {
    const hourly = await backtest("--since", "30h", "--every", "1h");
    expect(hourly).toMatchObject({ code: 0, stdout: expect.stringContaining("cover 8% of the time. Leave out") });

    const { code, stdout } = await backtest("--since", "30h");
    expect(code).toBe(1);
    expect(stdout).toContain(`  ${"·".repeat(20)}✖···\n`);
    expect(stdout).toContain("Each mark is the worst of 12 starts.");
    expect(stdout).toMatch(/Failed [67] of 360 starts/);
    expect(stdout).toContain("With a start every 5m, the measurements cover 100% of the time.\n");
  });
});
