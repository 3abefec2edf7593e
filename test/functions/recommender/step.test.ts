import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { binsOf, histogramOf } from "../../../functions/recommender/histogram.ts";
import { USAGE } from "../../../functions/recommender/records.ts";
import { queryRange } from "../../../shared/egress/prometheus.ts";
import { COVERAGE, RECOMMENDATIONS, soleKey } from "../../../shared/right-sizing/records.ts";
import { DAY, HOUR, MINUTE } from "../../../shared/base/time.ts";
import { MI } from "./history.ts";
import { deployment, simulated, START } from "./simulated.ts";

const KEY = "shop/Deployment/web";
const spiky = (minute: number) => (minute === 90 ? 400 : 100) * MI;

it("histograms that were stored apart give every quantile to within 1%", () => {
  const values = fc.array(fc.double({ min: 1e-4, max: 1e12, noNaN: true }), { minLength: 1, maxLength: 50 });
  const property = fc.property(fc.array(values, { minLength: 1, maxLength: 4 }), fc.nat(100), (parts, percent) => {
    const stored = parts.map((part) => {
      const histogram = histogramOf();
      for (const value of part) histogram.accept(value);
      return binsOf(histogramOf(binsOf(histogram)));
    });
    const sorted = parts.flat().sort((a, b) => a - b);
    const exact = sorted[Math.floor((percent / 100) * (sorted.length - 1))]!;
    expect(Math.abs(histogramOf(...stored).getValueAtQuantile(percent / 100) / exact - 1)).toBeLessThan(0.0101);
  });
  fc.assert(property, { seed: 9, numRuns: 100 });
});

describe("a recommendation", () => {
  it.each([
    ["is the peak and a margin", {}, {}, { used: "400Mi", recommended: "460Mi" }],
    ["takes another margin", { memory: { margin: 0.5 } }, {}, { recommended: "600Mi" }],
    ["is a quantile if asked", { memory: { quantile: 0.8 } }, {}, { recommended: expect.stringMatching(/^10[01]Mi$/) }],
    ["passes the limit that killed it", {}, { oomKilled: true, memoryLimit: 1000 * MI }, { recommended: "1200Mi" }],
    ["passes a peak that killed it by 100Mi", {}, { oomKilled: true }, { recommended: "500Mi", oomKilled: true }],
    ["ignores what is no number", {}, { memory: (minute: number) => (minute % 2 ? NaN : MI) }, { used: "1Mi" }],
  ])("of memory %s", async (_, settings, history, memory) => {
    const { digest, sizing } = simulated([deployment("web", { memory: spiky, ...history })], settings);
    expect(await digest()).toMatchObject({ phase: "Successful" });
    expect((await sizing("web")).memory).toMatchObject(memory);
  });

  it("of CPU is a quantile over all the pods, beside what the newest of them requests", async () => {
    const old = deployment("web", { pod: "web-z", to: START - 235 * MINUTE, cpu: () => 3, requests: { cpu: 1 } });
    const { digest, sizing } = simulated([old, deployment("web", { requests: { cpu: 0.25 } })]);
    await digest();
    expect((await sizing("web")).cpu).toMatchObject({ requested: "250m", used: "20m", peak: "3", recommended: "21m" });
  });

  it.each([
    [{}, "10m", "32Mi"],
    [{ cpu: { floor: "50m" }, memory: { floor: "100Mi" } }, "50m", "100Mi"],
  ])("for an idle container is the floor (%j)", async (settings, cpu, memory) => {
    const { digest, sizing } = simulated([deployment("web", { cpu: () => 0.003, memory: () => 9 * MI })], settings);
    await digest();
    expect(await sizing("web")).toMatchObject({
      cpu: { used: "3m", recommended: cpu },
      memory: { recommended: memory },
    });
  });

  it("is backtested on the newest usage, which it has not seen", async () => {
    // The last of the day's four periods has twice the usage for a third of its time.
    const cpu = (minute: number) => (minute > 20 * 60 && minute <= 22 * 60 ? 0.2 : 0.1);
    const { digest, sizing } = simulated([deployment("web", { from: START - DAY, to: START, cpu })]);
    await digest();
    expect(await sizing("web")).toMatchObject({ cpu: { overrun: expect.closeTo(1 / 3, 2) }, memory: { overrun: 0 } });
  });

  it("counts replicas, and tells a long history from many pods with a short one", async () => {
    const pods = (name: string, count: number, more: object) =>
      Array.from({ length: count }, (_, index) => deployment(name, { pod: `${name}-${index}`, to: START, ...more }));
    const { digest, sizing } = simulated([...pods("new", 9, {}), ...pods("old", 2, { from: START - DAY })]);
    await digest();
    expect(await sizing("new")).toMatchObject({ replicas: 9, cpu: { shortHistory: true } });
    expect((await sizing("old")).replicas).toBe(2);
    expect((await sizing("old")).cpu).not.toHaveProperty("shortHistory");
  });

  it("is not made from too little data, and then the run does not pass", async () => {
    const { digest, sizing } = simulated([deployment("web", { from: START - HOUR - 29 * MINUTE })]);
    expect(await digest()).toMatchObject({ phase: "Inconclusive", counts: { workloads: 1, recommended: 0 } });
    expect(await sizing("web")).toEqual({ name: "app", replicas: 1, cpu: {}, memory: {} });
  });

  it("that is over ten times the request is published once", async () => {
    const { digest, simulation } = simulated([deployment("web", { requests: { memory: 10 * MI } })]);
    await digest();
    await digest();
    const shortfalls = [{ container: "app", resource: "memory", requested: "10Mi", recommended: "115Mi" }];
    expect(
      simulation.events.filter(({ detailType }) => detailType === "RecommendationRun UnderRequested"),
    ).toMatchObject([{ detail: { data: { workload: { namespace: "shop", name: "web" }, shortfalls } } }]);
  });
});

describe("a run", () => {
  it("reads only time that is not covered, and writes no recommendation that is the same", async () => {
    const { digest, simulation, source, stored, cpuSamples } = simulated([
      deployment("web", { from: START - 12 * HOUR, to: Infinity }),
    ]);
    await digest();
    const [before, { end }] = [await stored(RECOMMENDATIONS, KEY), source.ranges.splice(0).at(-1)!];
    await simulation.runFor(2 * HOUR);
    expect((await digest()).counts).toMatchObject({ samples: 240, changed: 0 });
    expect(source.ranges[0]).toEqual({ start: end + MINUTE, end: end + 2 * HOUR });
    expect(await cpuSamples("web")).toBe(718 + 120);
    expect(await stored(RECOMMENDATIONS, KEY)).toEqual(before);
  });

  it("adds to a period that 0.1.0 began, keeps its peak, and does not count its samples as replicas", async () => {
    const { digest, simulation, sizing } = simulated([deployment("web", { to: START })]);
    const old = histogramOf();
    old.accept(2, 600);
    const periods = [{ until: START, cpu: binsOf(old), memory: binsOf(old), peakMemory: 2 }];
    const workload = { key: KEY, namespace: "shop", kind: "Deployment", name: "web" };
    const usage = { workload, coveredTo: START - HOUR, containers: [{ name: "app", requested: {}, periods }] };
    await simulation.records.put(USAGE, { group: "prod", name: KEY }, usage, { expected: undefined });
    await digest();
    const { replicas, cpu } = await sizing("web");
    expect([replicas, cpu.shortHistory]).toEqual([undefined, true]);
    expect(cpu.percentiles.at(-1)).toBeCloseTo(2, 1);
  });

  it("lets a peak age out, and forgets a workload that is gone", async () => {
    const pods = [deployment("web", { to: Infinity, memory: spiky }), deployment("gone")];
    const { digest, simulation, sizing, stored } = simulated(pods);
    await digest();
    await simulation.runFor(1.25 * DAY);
    expect((await digest()).counts).toMatchObject({ workloads: 1, forgotten: 1 });
    expect((await sizing("web")).memory.used).toBe("100Mi");
    expect([await sizing("gone"), await stored(USAGE, "shop/Deployment/gone")]).toEqual([undefined, undefined]);
  });

  it("asks for less where Prometheus refuses, and misses nothing", async () => {
    const pods = Array.from({ length: 12 }, (_, hour) => {
      const from = START - (20 - hour) * HOUR;
      return deployment("web", { pod: `web-${hour}`, from, to: from + HOUR, requests: { cpu: 1, memory: MI } });
    });
    const { digest, source, cpuSamples } = simulated(pods);
    source.mostSeries = 4;
    expect((await digest()).phase).toBe("Successful");
    expect(await cpuSamples("web")).toBe(12 * 60);
  });

  it.each([
    "execution: proxy Series(): rpc error: code = ResourceExhausted desc = exceeded series limit: limit 100 violated",
    '422: error when executing query="round(max by (namespace,pod,container) (deriv(container_cpu_usage_seconds…',
    "timeout: query timed out in expression evaluation (HTTP 503)",
    "http://prometheus:9090 did not answer within 45s",
    "received non 2xx response code: 504",
  ])("halves the window after %j, and misses nothing", async (message) => {
    const { digest, source, cpuSamples } = simulated([deployment("web", { from: START - 20 * HOUR })]);
    source.refusal = { longest: 7 * HOUR, message };
    expect((await digest()).phase).toBe("Successful");
    const lengths = new Set(source.ranges.map(({ start, end }) => (end - start + MINUTE) / HOUR));
    expect([...lengths]).toEqual([24, 12, 6]);
    expect(await cpuSamples("web")).toBe(19 * 60);
  });

  it("takes many workloads in several steps, and publishes each shortfall", async () => {
    const brief = { from: START - 50 * MINUTE, to: START - 45 * MINUTE };
    const pods = Array.from({ length: 2100 }, (_, index) =>
      deployment(`w${index}`, { ...brief, requests: { cpu: index < 120 ? 0.001 : 1 } }),
    );
    const { digest, simulation } = simulated(pods, { history: "1h", minimumData: "5m" });
    expect((await digest()).counts).toMatchObject({ samples: 21_000, workloads: 2100, changed: 2100 });
    expect(simulation.events).toHaveLength(120 + 1);
  });

  it.each([
    ["there is no use", {}, "Inconclusive", "kube_pod_owner"],
    ["there is no Prometheus", { prometheus: undefined }, "Error", "podScaler.prometheus"],
  ])("says so if %s", async (_, settings, phase, hint) => {
    expect(await simulated([], settings).digest()).toMatchObject({ phase, message: expect.stringContaining(hint) });
  });

  it("starts once in each interval, which begins at a minute of its cluster's own", async () => {
    const { simulation } = simulated([deployment("web")], { interval: "10m" }, { ticks: true });
    await simulation.runFor(25 * MINUTE);
    const occasions = simulation.runs("RecommendationRun").map(({ id }) => id.split("/").at(-1));
    expect(occasions).toEqual(["20291231T235500Z", "20300101T000500Z", "20300101T001500Z"]);
  });
});

it("a window that only some stores answered for is not counted as read", async () => {
  const { digest, simulation, source, sizing } = simulated([deployment("web", { memory: spiky })]);
  const body = JSON.stringify({ status: "success", isPartial: true, data: { resultType: "matrix", result: [] } });
  const http = async () => ({ status: 200, body, quote: (text: string) => text });
  const partial = vi.spyOn(source, "range").mockImplementation(async (query, range) => {
    return (await queryRange(http, { address: "http://stores.invalid" }, query, range)).series as never;
  });
  expect(await digest()).toMatchObject({ phase: "Error", message: expect.stringContaining("only some of its stores") });
  const covered = await simulation.records.get(COVERAGE, soleKey("prod"));
  expect(covered?.value.until ?? 0).toBeLessThanOrEqual(START - 4 * HOUR);

  partial.mockRestore();
  await digest();
  expect((await sizing("web")).memory).toMatchObject({ used: "400Mi" });
});
