import { describe, expect, it } from "vitest";
import { jsonBytes } from "../../../shared/base/json.ts";
import { HOUR, MINUTE, SECOND } from "../../../shared/base/time.ts";
import { HttpError } from "../../../shared/egress/http.ts";
import { LIMITS } from "../../../shared/kinds/analysis-run/spec.ts";
import { wasCutShort } from "../../../shared/kinds/analysis-run/status.ts";
import { prometheus, vector, web, world } from "./world.ts";

const seconds = (asked: { at: number }[], since: number) => asked.map(({ at }) => Math.floor((at - since) / SECOND));

describe("the schedule", () => {
  it("waits out the initial delay, then measures an interval after each measurement", async () => {
    const { finish, asked } = world();
    const status = await finish({ metrics: [web("a", { initialDelay: "1m", interval: "30s", count: 3 })] });
    expect(seconds(asked, Date.parse(status.startedAt))).toEqual([60, 90, 120]);
    expect(status).toMatchObject({
      phase: "Successful",
      message: "1 metric passed",
      runSummary: { count: 1, successful: 1 },
    });
    expect(status.completedAt).toMatch(/^2030-01-01T00:02:00\.\d{3}Z$/);
  });

  it("does not end while a delayed metric has not started", async () => {
    const { finish } = world({ answer: ({ metric }) => Number(metric === "early") });
    expect((await finish({ metrics: [web("early"), web("late", { initialDelay: "10m" })] })).phase).toBe("Failed");
  });

  it("retries an error after ten seconds, whatever the interval", async () => {
    const replies = [new Error("down"), 1, 1];
    const { finish, asked } = world({ answer: () => replies.shift() });
    const status = await finish({ metrics: [web("a", { interval: "5m", count: 2 })] });
    expect(seconds(asked, Date.parse(status.startedAt))).toEqual([0, 10, 310]);
  });

  it("waits as long as a rate limit asks", async () => {
    const replies = [new HttpError("429", { retryAfterMs: 45 * SECOND }), 1];
    const { finish, asked } = world({ answer: () => replies.shift() });
    const status = await finish({ metrics: [web("a")] });
    expect(seconds(asked, Date.parse(status.startedAt))).toEqual([0, 45]);
  });

  it("measures nothing early when it is poked", async () => {
    const { sim, start, id, asked } = world();
    await start({ metrics: [web("a", { interval: "1m", count: 2 })] });
    await sim.runFor(10 * SECOND);
    const { revision } = sim.store.items.get(id)!;
    sim.send("AnalysisRun", { type: "poke", id });
    await sim.runFor(10 * SECOND);
    expect([asked.length, sim.store.items.get(id)!.revision]).toEqual([1, revision]);
  });
});

describe("a run with several metrics", () => {
  it("ends as soon as one fails, and shows another as cut short under Argo's phase", async () => {
    const { sim, finish, asked } = world({ answer: ({ metric }) => Number(metric !== "bad") });
    const status = await finish({
      metrics: [web("slow", { interval: "1h", count: 5 }), web("bad"), web("never", { initialDelay: "1h" })],
    });
    expect(status.message).toBe('Metric "bad" assessed Failed due to failed (1) > failureLimit (0)');
    expect(status.metricResults).toMatchObject([
      { name: "slow", phase: "Successful", message: "Cut short after 1 of 5 measurements" },
      { name: "bad", phase: "Failed" },
    ]);
    expect(status.metricResults.map(wasCutShort)).toEqual([true, false]);
    expect(status.runSummary).toEqual({ count: 3, successful: 1, failed: 1 });
    expect(asked).toHaveLength(2);
    expect(sim.events.map(({ detailType, detail }) => [detailType, detail.data?.cutShort])).toEqual([
      ["AnalysisRun MetricSuccessful", true],
      ["AnalysisRun MetricFailed", false],
      ["AnalysisRun Failed", undefined],
    ]);
  });

  it("takes the worst phase, and names the first metric that has it", async () => {
    const { finish } = world({ answer: ({ metric }) => (metric === "error" ? new Error("down") : 0) });
    const status = await finish({
      metrics: [
        web("unsure", { failureCondition: "result < 0" }),
        web("error", { consecutiveErrorLimit: 0 }),
        web("first"),
        web("second"),
      ],
    });
    expect(status).toMatchObject({ phase: "Failed", runSummary: { count: 4, failed: 2, error: 1, inconclusive: 1 } });
    expect(status.message).toContain('"first"');
  });

  it("lets a dry-run metric fail without consequence", async () => {
    const { finish } = world({ answer: ({ metric }) => Number(metric === "real") });
    const status = await finish({
      metrics: [web("trial-1"), web("real", { interval: "1m", count: 3 })],
      dryRun: [{ metricName: "^trial" }],
    });
    expect(status).toMatchObject({
      phase: "Successful",
      message: "1 metric passed, and 0 of 1 dry-run metric",
      dryRunSummary: { count: 1, failed: 1 },
      metricResults: [
        { dryRun: true, phase: "Failed", message: "Metric assessed Failed due to failed (1) > failureLimit (0)" },
        { count: 3 },
      ],
    });
  });

  it("says why a streak that was never reached did not pass", async () => {
    const { finish } = world({ answer: () => 0 });
    const streak = { interval: "1s", count: 3, failureLimit: -1, consecutiveSuccessLimit: 2 };
    expect(await finish({ metrics: [web("a", streak)] })).toMatchObject({
      message: 'Metric "a" assessed Failed due to consecutiveSuccess (0) < consecutiveSuccessLimit (2)',
      runSummary: { failed: 1 },
    });
  });
});

describe("ending early", () => {
  const endless = { metrics: [web("a", { interval: "10s" })] };

  it("passes on the spec's own terminate, as in Argo", async () => {
    const { finish, asked } = world();
    expect(await finish({ ...endless, terminate: true })).toMatchObject({
      phase: "Successful",
      message: "Run Terminated",
    });
    expect(asked).toEqual([]);
  });

  it.each([
    ["after good measurements", endless, MINUTE],
    ["before anything was measured", { metrics: [web("a", { initialDelay: "1h" })] }, MINUTE],
    ["before the first step", endless, 0],
    ["of a run that is also terminated", { ...endless, terminate: true }, 0],
    ["of a run with only dry-run metrics", { ...endless, dryRun: [{ metricName: ".*" }] }, MINUTE],
  ])("never passes on a stop %s", async (_, spec, wait) => {
    const { sim, start, id, status } = world();
    await start(spec);
    if (wait > 0) await sim.runFor(wait);
    await sim.stop(id);
    await sim.runUntil();
    expect(status()).toMatchObject({ phase: "Inconclusive", message: "stopped by the test" });
    expect(status().metricResults.filter(({ phase }: any) => phase !== "Inconclusive")).toEqual([]);
  });

  it("never passes on a timeout", async () => {
    const { sim, finish } = world();
    expect(await finish(endless, { deadline: sim.now() + MINUTE })).toMatchObject({
      phase: "Inconclusive",
      message: "timed out after 1m",
    });
  });
});

describe("what users ran into", () => {
  const once = { consecutiveErrorLimit: 0 };

  it("says that there was no data, names the query and suggests a guard", async () => {
    const { message } = await world({ answer: () => vector() }).finish({ metrics: [prometheus("ok", once)] });
    expect(message).toMatch(/no data.*len\(result\) > 0.*rate\(ok\[1m\]\)/);
  });

  it("suggests result[0] for a vector", async () => {
    const metric = prometheus("ok", { ...once, successCondition: "result >= 0" });
    expect((await world({ answer: () => vector("2") }).finish({ metrics: [metric] })).message).toContain(
      "use result[0]",
    );
  });

  it("fails an empty reply", async () => {
    const metric = web("a", { successCondition: "result == 'ok'" });
    expect((await world({ answer: () => undefined }).finish({ metrics: [metric] })).phase).toBe("Failed");
  });

  it("keeps ten measurements of an invalid address", async () => {
    const metric = {
      name: "a",
      consecutiveErrorLimit: 50,
      provider: { prometheus: { address: "not a url", query: "up" } },
    };
    const { metricResults } = await world().finish({ metrics: [metric] });
    expect(metricResults[0]).toMatchObject({ phase: "Error", error: 51, measurements: { length: 10 } });
  });
});

describe("podless.dev/no-data", () => {
  const policy = (value: string) => ({ annotations: { "podless.dev/no-data": value } });

  it.each([
    ["pass", "Successful"],
    ["fail", "Failed"],
    ["inconclusive", "Inconclusive"],
  ])("%s decides a measurement with no series, or only NaN", async (value, phase) => {
    for (const reply of [vector(), vector("NaN")]) {
      const status = await world({ answer: () => reply }).finish({ metrics: [prometheus("ok")] }, policy(value));
      expect(status.phase).toBe(phase);
      expect(status.metricResults[0].measurements[0].message).toContain("no data");
    }
  });

  it("wait counts nothing until there is data", async () => {
    const replies = [vector("1"), ...Array<unknown>(20).fill(vector()), vector("0.5")];
    const { finish } = world({ answer: () => replies.shift() });
    const status = await finish({ metrics: [prometheus("ok", { interval: "1m", count: 2 })] }, policy("wait"));
    expect(status.metricResults[0]).toMatchObject({ phase: "Failed", count: 2, measurements: { length: 2 } });
    expect(status.metricResults[0].measurements[1].metadata).toBeUndefined();
  });

  it("wait does not hold up another metric's failure, or hide it", async () => {
    const { finish } = world({ answer: ({ metric }) => (metric === "idle" ? vector() : vector("0")) });
    const status = await finish({ metrics: [prometheus("idle"), prometheus("bad")] }, policy("wait"));
    expect(status).toMatchObject({ phase: "Failed", metricResults: [{ phase: "Inconclusive" }, { phase: "Failed" }] });
  });

  it("pass does not excuse an error, or data that is bad", async () => {
    const spec = { metrics: [prometheus("ok")] };
    expect((await world({ answer: () => new Error("down") }).finish(spec, policy("pass"))).phase).toBe("Error");
    expect((await world({ answer: () => vector("0", "NaN") }).finish(spec, policy("pass"))).phase).toBe("Failed");
  });

  it("ends the run as Error if it is mistyped", async () => {
    const { message } = await world().finish({ metrics: [web("a")] }, policy("wiat"));
    expect(message).toContain('Did you mean "wait"?');
  });
});

describe("what is stored", () => {
  it("keeps as many measurements as the last matching rule says, and counts them all", async () => {
    const { metricResults } = await world().finish({
      metrics: ["a", "b"].map((name) => web(name, { interval: "1s", count: 25 })),
      measurementRetention: [
        { metricName: ".*", limit: 20 },
        { metricName: "b", limit: 2 },
      ],
    });
    expect(metricResults.map(({ count, measurements }: any) => [count, measurements.length])).toEqual([
      [25, 20],
      [25, 2],
    ]);
  });

  it.each([
    ["one metric that keeps everything", 1, 200, "\u0001".repeat(5000)],
    ["the most metrics, with the longest names", LIMITS.metrics, 3, "\u0001".repeat(5000)],
  ])("stays within its size for %s", async (_, metrics, count, reply) => {
    const { sim, finish } = world({ answer: () => reply });
    let largest = 0;
    sim.store.observers.push(({ run }) => (largest = Math.max(largest, jsonBytes(run.status))));
    const status = await finish({
      metrics: Array.from({ length: metrics }, (_, index) =>
        web("a", {
          name: String(index).padEnd(LIMITS.nameLength, "x"),
          interval: "1s",
          count,
          successCondition: "true",
        }),
      ),
      measurementRetention: [{ metricName: ".*", limit: 1_000_000 }],
    });
    expect(status).toMatchObject({ phase: "Successful", runSummary: { successful: metrics } });
    expect(largest).toBeLessThanOrEqual(LIMITS.statusBytes);
  });

  it("expires by ttlStrategy if no object stands for it", async () => {
    const { sim, finish, id } = world({ answer: () => 0 });
    const ttlStrategy = { secondsAfterSuccess: 1, secondsAfterFailure: 3599, secondsAfterCompletion: 2 };
    const { completedAt } = await finish({ metrics: [web("a")], ttlStrategy });
    expect(sim.store.items.get(id)!.expireAt).toBe(Date.parse(completedAt) + HOUR);
  });
});

describe("podless.dev/query-cluster", () => {
  const annotations = { "podless.dev/query-cluster": "edge" };
  const config = (namespaces: string[]) => ({
    clusters: { prod: { analysis: {} }, edge: { analysis: { queriesFrom: [{ cluster: "prod", namespaces }] } } },
  });

  it("sends the queries through a cluster that lets the run's namespace in", async () => {
    const { finish } = world({ config: config(["shop"]), answer: ({ via }) => Number(via === "edge") });
    expect((await finish({ metrics: [web("a")] }, { annotations })).phase).toBe("Successful");
  });

  it("is an Error, with no query made, from any other namespace", async () => {
    const { finish, asked } = world({ config: config(["billing"]) });
    const status = await finish({ metrics: [web("a")] }, { annotations });
    expect([status.phase, asked]).toEqual(["Error", []]);
    expect(status.message).toContain("analysis.queriesFrom");
  });
});

describe("a metric beside one whose provider is slow", () => {
  it("keeps its own interval, and so sees an outage", async () => {
    const begun = Date.parse("2030-01-01T00:00:00Z");
    const isDown = () => sim.now() - begun > 5 * SECOND && sim.now() - begun < 15 * SECOND;
    const { sim, finish } = world({ delays: { slow: 20 * SECOND }, answer: () => Number(!isDown()) });
    const status = await finish({ metrics: [web("fast", { interval: "2s", count: 5 }), web("slow")] });
    expect([status.phase, status.metricResults[0].count]).toEqual(["Failed", 4]);
  });

  it("stops at its count", async () => {
    const { finish, asked } = world({ delays: { slow: 20 * SECOND } });
    const status = await finish({ metrics: [web("fast", { interval: "2s", count: 3 }), web("slow")] });
    expect([status.phase, asked.filter(({ metric }) => metric === "fast").length]).toEqual(["Successful", 3]);
  });
});
