import { describe, expect, it } from "vitest";
import { ANALYSIS_RUNS, EVENTS, EXPERIMENTS } from "../../../../shared/kubernetes/resources.ts";
import { INSTANCE_LABEL } from "../../../../shared/kinds/analysis-run/spec.ts";
import { MINUTE, SECOND } from "../../../../shared/base/time.ts";
import { web, world } from "../world.ts";
import { putRollout } from "./rollout.ts";

const CANARY = { namespace: "shop", name: "canary" };
const once = { metrics: [web("a")] };
const endless = { metrics: [web("a", { interval: "30s" })] };

describe.each([
  ["a change is announced", { feed: true }, 5 * SECOND],
  ["only the resync runs", { ticks: true }, 100 * SECOND],
])("when %s", (_, options, wait) => {
  it("adopts a labelled object, puts the verdict on it and records Argo's Events", async () => {
    const { sim, cluster, apply, object } = world({ ...options, answer: () => 0 });
    apply("canary", once);
    await sim.runFor(wait);
    expect(object("canary").status).toMatchObject({ phase: "Failed", completedAt: expect.stringMatching(/:\d\dZ$/) });
    expect(
      cluster
        .all(EVENTS)
        .map(({ type, reason, message }) => `${type} ${reason} ${message}`)
        .sort(),
    ).toEqual([
      "Warning AnalysisRunFailed Analysis Completed. Result: Failed",
      "Warning MetricFailed Metric 'a' Completed. Result: Failed",
    ]);
  });

  it("touches nothing without our label, in another namespace, or already judged by Argo", async () => {
    const { sim, cluster, apply } = world(options);
    apply("plain", once, { labels: {} });
    apply("theirs", once, { labels: { [INSTANCE_LABEL]: "other" } });
    apply("elsewhere", once, { namespace: "billing" });
    cluster.edit(ANALYSIS_RUNS, apply("done", once).metadata, { status: { phase: "Failed" } });
    await sim.runFor(wait);
    expect([sim.runs("AnalysisRun"), cluster.writes]).toEqual([[], []]);
  });

  it("takes no measurement on trust from an object that is already under way", async () => {
    const { sim, cluster, apply, object } = world({ ...options, answer: () => 0 });
    const metricResults = [{ name: "a", phase: "Successful", count: 1, successful: 1 }];
    cluster.edit(ANALYSIS_RUNS, apply("canary", once).metadata, { status: { phase: "Running", metricResults } });
    await sim.runFor(wait);
    expect(object("canary").status.phase).toBe("Failed");
    expect(object("canary").status.metricResults[0].successful).toBeUndefined();
  });

  it("honours terminate", async () => {
    const { sim, cluster, apply, object } = world(options);
    apply("canary", endless);
    await sim.runFor(wait);
    cluster.edit(ANALYSIS_RUNS, CANARY, { spec: { terminate: true } });
    await sim.runFor(wait);
    expect(object("canary").status).toMatchObject({ phase: "Successful", message: "Run Terminated" });
  });

  it("stops the run of a deleted object, and gives its namesake a run of its own", async () => {
    const { sim, apply, object } = world(options);
    apply("canary", endless);
    await sim.runFor(wait);
    apply("canary", { metrics: [web("b", { interval: "30s" })] });
    await sim.runFor(wait);
    expect(sim.runs("AnalysisRun").map(({ status }) => [status.phase, status.message])).toEqual([
      ["Inconclusive", "stopped because its object was deleted"],
      ["Running", undefined],
    ]);
    expect(object("canary").status).toMatchObject({ phase: "Running", metricResults: [{ name: "b" }] });
  });

  it("lets go of an object that loses the label, and leaves a requested run of its name alone", async () => {
    const { sim, cluster, apply, object, start, status } = world(options);
    apply("canary", endless);
    await start(endless);
    await sim.runFor(wait);
    const released = cluster.edit(ANALYSIS_RUNS, CANARY, { metadata: { labels: null } });
    await sim.runFor(wait);
    expect(object("canary")).toEqual(released);
    expect(sim.runs("AnalysisRun").find(({ source }) => source)!.status.message).toContain("no longer has our label");
    expect(status().phase).toBe("Running");
  });

  it("repairs a verdict that was overwritten", async () => {
    const { sim, cluster, apply, object } = world({ ...options, answer: () => 0 });
    apply("canary", once);
    await sim.runFor(wait);
    const { status } = object("canary");
    cluster.edit(ANALYSIS_RUNS, CANARY, { status: { phase: "Successful", metricResults: "nonsense" } });
    await sim.runFor(wait);
    expect(object("canary").status).toEqual(status);
  });

  it.each([
    [
      { metrics: [web("a", { count: 2 })] },
      "Analysis spec invalid: metrics[0]: interval must be specified when count > 1",
    ],
    [{ metrics: [] }, "Analysis spec invalid: no metrics specified"],
    [{ ...once, args: [{ name: "x" }] }, 'Unable to resolve metric arguments: argument "x" was not supplied'],
    [{ metrics: [web("{{args.y}}")] }, "Unable to resolve metric arguments: failed to resolve {{args.y}}"],
  ])("ends an invalid object as Error, case %#", async (spec, message) => {
    const { sim, apply, object } = world(options);
    apply("canary", spec);
    await sim.runFor(wait);
    expect(object("canary").status).toEqual({ phase: "Error", message });
  });
});

describe("podless.dev/timeout", () => {
  it.each([
    ["10m", { phase: "Inconclusive", message: "timed out after 10m" }],
    ["10", { phase: "Error", message: expect.stringContaining('"10" has no unit') }],
  ])("of %s ends an object's run without a pass", async (timeout, status) => {
    const { sim, apply, object } = world({ feed: true });
    apply("canary", endless, { annotations: { "podless.dev/timeout": timeout } });
    await sim.runFor(11 * MINUTE);
    expect(object("canary").status).toMatchObject(status);
  });
});

describe("a resync", () => {
  it("writes nothing when nothing has changed", async () => {
    const { sim, cluster, apply } = world({ ticks: true });
    const { owned } = putRollout(cluster, "waiting");
    apply("done", once, owned);
    apply("waiting", { metrics: [web("a", { interval: "24h" })] }, owned);
    await sim.runFor(3 * MINUTE);
    const writes = cluster.writes.length;
    let stored = 0;
    sim.store.observers.push(() => stored++);
    await sim.runFor(10 * MINUTE);
    expect([cluster.writes.length - writes, stored]).toEqual([0, 0]);
  });

  it.each(["list", "get", "delete"])(
    "does all its work in one namespace while another forbids %s",
    async (forbidden) => {
      const config = { clusters: { prod: { namespaces: ["billing", "shop"], analysis: {} } } };
      const { sim, cluster, apply, object } = world({ ticks: true, config });
      const { owned } = putRollout(cluster, "another");
      const places = ["billing", "shop"].map((namespace) => ({ namespace }));
      for (const place of places) {
        apply("expiring", once, place);
        for (const name of ["deleted", "edited"]) apply(name, endless, place);
      }
      apply("forgotten", endless, owned);
      await sim.runFor(2 * MINUTE);
      cluster.refuse = ({ verb, namespace }) =>
        verb === forbidden && namespace === "billing" ? "Forbidden" : undefined;
      for (const place of places) {
        cluster.edit(
          ANALYSIS_RUNS,
          { ...place, name: "expiring" },
          { spec: { ttlStrategy: { secondsAfterCompletion: 1 } } },
        );
        cluster.edit(ANALYSIS_RUNS, { ...place, name: "edited" }, { spec: { terminate: true } });
        cluster.remove(ANALYSIS_RUNS, { ...place, name: "deleted" });
      }
      await sim.runFor(7 * MINUTE);
      const phaseOf = (name: string) =>
        sim.runs("AnalysisRun").find(({ id }) => id.includes(`/shop/AnalysisRun/${name}/`))!.status.phase;
      expect(["deleted", "edited", "forgotten"].map(phaseOf)).toEqual(["Inconclusive", "Successful", "Inconclusive"]);
      expect(object("expiring")).toBeUndefined();
    },
  );

  it("does not take a Rollout that it may not see for one that has forgotten its run", async () => {
    const { sim, cluster, apply, object } = world({ ticks: true });
    apply("canary", endless, putRollout(cluster, "canary").owned);
    cluster.refuse = ({ verb, what }) => (verb === "list" && what === "Rollout" ? "Forbidden" : undefined);
    await sim.runFor(10 * MINUTE);
    expect(object("canary").status.phase).toBe("Running");
  });

  it("takes a cluster without the CRD in its stride", async () => {
    const { sim, cluster } = world({ ticks: true });
    cluster.notServed.add("AnalysisRun");
    await sim.runUntil(() => cluster.calls.length === 3 && sim.queued.size === 0, 4 * MINUTE);
    expect(sim.now() - Date.parse("2030-01-01T00:00:00Z")).toBeGreaterThan(2 * MINUTE);
  });
});

describe("ttlStrategy", () => {
  it("deletes the object on time, and keeps the run", async () => {
    const { sim, apply, object } = world({ feed: true });
    apply("canary", { ...once, ttlStrategy: { secondsAfterSuccess: 20, secondsAfterCompletion: 1 } });
    await sim.runFor(20 * SECOND);
    expect(object("canary").status.phase).toBe("Successful");
    await sim.runFor(3 * SECOND);
    expect([object("canary"), sim.runs("AnalysisRun").length]).toEqual([undefined, 1]);
  });

  it("goes by the object as it is, when it is changed after the verdict", async () => {
    const { sim, cluster, apply, object } = world({ feed: true, ticks: true });
    apply("canary", { ...once, ttlStrategy: { secondsAfterCompletion: 20 } });
    await sim.runFor(5 * SECOND);
    cluster.edit(ANALYSIS_RUNS, CANARY, { spec: { ttlStrategy: { secondsAfterCompletion: 600 } } });
    await sim.runFor(9 * MINUTE);
    expect(object("canary")).toBeDefined();
    await sim.runFor(3 * MINUTE);
    expect(object("canary")).toBeUndefined();
  });
});

describe("a Rollout's run", () => {
  it("wakes the Rollout after each change of phase, and names it in events", async () => {
    const { sim, cluster, apply } = world({ feed: true });
    const { owned, seen } = putRollout(cluster, "canary");
    const annotations = { "rollout.argoproj.io/revision": "7" };
    apply("canary", { metrics: [web("a", { interval: "30s", count: 2 })] }, { ...owned, annotations });
    await sim.runFor(10 * SECOND);
    expect(seen.at(-1)).toBe("Running");
    await sim.runFor(MINUTE);
    expect(seen.slice(-2)).toEqual(["Running", "Successful"]);
    expect(sim.events.at(-1)!.detail).toMatchObject({ owner: { kind: "Rollout", name: "checkout" }, revision: "7" });
  });

  it("wakes an Experiment likewise", async () => {
    const { sim, cluster, apply } = world({ feed: true });
    const { apiVersion, kind, metadata } = cluster.put(EXPERIMENTS, { metadata: { namespace: "shop", name: "trial" } });
    apply("canary", endless, {
      ownerReferences: [{ apiVersion, kind, name: "trial", uid: metadata.uid, controller: true }],
    });
    await sim.runFor(10 * SECOND);
    expect(cluster.peek(EXPERIMENTS, metadata).metadata.annotations["podless.dev/analysis"]).toMatch(/^canary\./);
  });

  it("is stopped once the Rollout has not named it for five minutes on end", async () => {
    const { sim, cluster, apply, object } = world({ feed: true, ticks: true });
    const rollout = putRollout(cluster, "another");
    apply("canary", endless, rollout.owned);
    await sim.runFor(3 * MINUTE);
    rollout.name("canary");
    await sim.runFor(10 * MINUTE);
    rollout.name(null);
    await sim.runFor(4 * MINUTE + 50 * SECOND);
    expect(object("canary").status.phase).toBe("Running");
    await sim.runFor(3 * MINUTE);
    expect(object("canary").status).toMatchObject({
      phase: "Inconclusive",
      message: 'stopped because Rollout "checkout" has not named it for five minutes',
    });
  });
});
