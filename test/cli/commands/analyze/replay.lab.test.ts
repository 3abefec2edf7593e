import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../../../shared/base/time.ts";
import { runCli } from "../../../lab/cli.ts";
import { lacks } from "../../../lab/programs.ts";
import { gate, iso, weekWithAnIncident } from "./history.ts";

describe.skipIf(lacks("prometheus"))("a replay against a real Prometheus", () => {
  let week: Awaited<ReturnType<typeof weekWithAnIncident>>;
  beforeAll(async () => {
    week = await weekWithAnIncident();
  });
  afterAll(() => week.prometheus.stop());
  const analyze = (fields: object, ...flags: string[]) =>
    runCli(["analyze", gate(week.prometheus.url, fields), ...flags]);

  it("takes the whole schedule's measurements, each at its own time", async () => {
    const { code, stdout } = await analyze({}, "--at", iso(week.start), "-o", "json");
    const [metric] = JSON.parse(stdout).status.metricResults;
    expect([code, metric.successful]).toEqual([0, 60]);
    expect(Date.parse(metric.measurements.at(-1).startedAt)).toBe(week.start + 59 * MINUTE);
  });

  it("finds the planted incident in a week, and only that", async () => {
    const flags = ["--at", iso(week.end), "--since", "168h", "--every", "1h", "-o", "json"];
    const { code, stdout } = await analyze({ interval: "5m", count: 12 }, ...flags);
    const { summary, items } = JSON.parse(stdout);
    expect([code, summary]).toEqual([1, { starts: 168, Successful: 167, Failed: 1, Inconclusive: 0, Error: 0 }]);
    const failed = items.find(({ status }: any) => status.phase === "Failed");
    const times = failed.status.metricResults[0].measurements
      .filter(({ phase }: any) => phase === "Failed")
      .map(({ startedAt }: any) => (Date.parse(startedAt) - week.incident) / MINUTE);
    expect(times).toEqual([5, 10, 15]);
  });

  it("draws a backtest as a timeline, and takes days", async () => {
    const flags = ["--at", iso(week.start + 72 * HOUR), "--since", "1d"];
    const { stdout } = await analyze({ interval: "5m", count: 12 }, ...flags);
    expect(stdout).toContain(`  ··✖${"·".repeat(21)}\n`);
    expect(stdout).toContain("Failed 1 of 24 starts (4.2%); 23 Successful");
  });

  it.each<[string, object, () => string[], number, string]>([
    ["before the history", {}, () => ["--at", iso(week.start - 24 * HOUR)], 1, "Failed"],
    ["that is cut by --timeout", {}, () => ["--at", iso(week.start), "--timeout", "10m"], 3, "timed out after 10m"],
    [
      "that runs into the present",
      { successCondition: "true" },
      () => ["--at", iso(Date.now() - 5 * MINUTE)],
      3,
      "runs past the present",
    ],
  ])("never passes a start %s", async (_, fields, flags, code, text) => {
    expect(await analyze(fields, ...flags())).toMatchObject({ code, stdout: expect.stringContaining(text) });
  });

  it.each<[object, string[], string]>([
    [{ provider: { web: { url: "http://127.0.0.1" } } }, ["--since", "1h"], "the web provider cannot be asked"],
    [{ count: null }, ["--since", "1h"], "with --timeout"],
    [{}, ["--since", "30d", "--every", "1s"], "the limit is 50000"],
    [{}, ["--every", "1h"], "--every spaces the starts of a backtest, so it needs --since"],
    [{}, ["--at", "2020-12-01 14:00"], "a date, a time and a zone"],
    [{}, ["--at", "2999-12-01T14:00Z"], "in the past"],
  ])("refuses %j with %j", async (fields, flags, message) => {
    expect(await analyze(fields, ...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
