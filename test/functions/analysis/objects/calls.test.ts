import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../../shared/base/time.ts";
import { INSTANCE_LABEL } from "../../../../shared/kinds/analysis-run/spec.ts";
import { ANALYSIS_RUNS } from "../../../../shared/kubernetes/resources.ts";
import { web, world } from "../world.ts";
import { putRollout } from "./rollout.ts";

const NAME = { namespace: "shop", name: "canary" };

/** An adopted run that has taken three measurements, in a cluster that announces no change and is never resynced. */
async function underWay(count: number, { owned = false } = {}) {
  const made = world();
  const { sim, cluster, apply } = made;
  apply(
    "canary",
    { metrics: [web("m", { interval: "10s", count })] },
    owned ? putRollout(cluster, "canary").owned : {},
  );
  const object = { apiVersion: ANALYSIS_RUNS.apiVersion, kind: ANALYSIS_RUNS.kind, ...NAME };
  sim.send("AnalysisRun", { type: "changed", cluster: "prod", object });
  await sim.runFor(25 * SECOND);
  expect(made.asked).toHaveLength(3);
  return { ...made, run: () => sim.runs("AnalysisRun")[0]! };
}

describe("an adopted run's measurement", () => {
  it.each([
    ["one call to the API server", false],
    ["one more to read its Rollout, if it has one", true],
  ])("takes %s", async (_, owned) => {
    const { sim, cluster, asked, object } = await underWay(100, { owned });
    const before = cluster.calls.length;
    await sim.runFor(5 * MINUTE);
    expect(asked.length).toBeGreaterThan(30);
    expect(cluster.calls.length - before).toBe((asked.length - 3) * (owned ? 2 : 1));
    expect(object("canary").status.metricResults[0].count).toBe(asked.length);
  });

  describe.each([
    ["that would have been its last", 4],
    ["in the middle", 100],
  ])("%s", (_, count) => {
    it.each([
      ["loses our label", { metadata: { labels: { [INSTANCE_LABEL]: null } } }],
      ["is claimed by another", { metadata: { annotations: { "podless.dev/claimed-by": "podless.other" } } }],
      ["gets a verdict", { status: { phase: "Failed" } }],
    ])("ends the run without a pass, and writes nothing, if its object %s unannounced", async (_, change) => {
      const { sim, cluster, run, object } = await underWay(count);
      cluster.edit(ANALYSIS_RUNS, NAME, change);
      const { status } = object("canary");
      await sim.runFor(9 * SECOND);
      expect(run()).toMatchObject({ status: { phase: "Inconclusive" }, stop: { cause: "orphaned" } });
      expect(object("canary").status).toEqual(status);
    });
  });

  it("goes on after a change that means nothing to it, and is back to one call", async () => {
    const { sim, cluster, asked, object } = await underWay(100);
    cluster.edit(ANALYSIS_RUNS, NAME, { metadata: { annotations: { note: "x" } }, status: { message: "forged" } });
    await sim.runFor(10 * SECOND);
    expect(object("canary").status).not.toHaveProperty("message");
    const before = cluster.calls.length;
    await sim.runFor(30 * SECOND);
    expect(cluster.calls.length - before).toBe(asked.length - 4);
  });
});
