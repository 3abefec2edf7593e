import { describe, expect, it } from "vitest";
import { helmTestDefinition } from "../../../functions/helm-test/definition.ts";
import { helmTestReconciler } from "../../../functions/helm-test/reconciler.ts";
import { stageHealthDefinition } from "../../../functions/stage-health/definition.ts";
import { stageHealthReconciler } from "../../../functions/stage-health/reconciler.ts";
import { MINUTE } from "../../../shared/base/time.ts";
import { ownChecks } from "../../../shared/controller/doctor/probe.ts";
import { contextFor } from "../../../shared/engine/context.ts";
import { ANALYSIS_RUNS, NAMESPACES } from "../../../shared/kubernetes/resources.ts";
import * as analysis from "../../functions/analysis/world.ts";
import { podHook } from "../../functions/helm-test/releases.ts";
import * as helm from "../../functions/helm-test/world.ts";
import { application, stage } from "../../functions/stage-health/objects.ts";
import * as stages from "../../functions/stage-health/world.ts";
import { Simulation } from "../../simulation/simulation.ts";
import { NEVER } from "../kubernetes/local.ts";

const CLAIM = "podless.dev/claimed-by";
const STAGE_HEALTH = {
  definition: stageHealthDefinition,
  reconciler: stageHealthReconciler({ deployed: true, env: {}, secrets: [] }),
};

/** Another installation on the same clusters, whose ticks come at other moments. */
function beside(sim: Simulation, reconciler: any, config: any) {
  return new Simulation({
    functions: [reconciler],
    config,
    connect: sim.runtime.connect,
    ticks: true,
    seed: 7,
    beside: sim,
  });
}

describe("two installations and one AnalysisRun", () => {
  it("pass it from one to the other when its claim is changed, and doctor says how", async () => {
    const first = analysis.world({ ticks: true });
    const { sim, cluster, object } = first;
    first.apply("canary", { metrics: [analysis.web("a", { interval: "1m", count: 6 })] });
    await sim.runFor(2 * MINUTE);
    const second = analysis.world({ ticks: true, beside: sim, cluster, answer: () => 0 });
    await sim.runFor(2 * MINUTE);
    expect(second.asked).toEqual([]);

    const context = contextFor(second.sim.runtime, "prod", NEVER);
    const [finding] = await ownChecks(second.definition, { ...second.reconciler, doctor: undefined }, "prod", context);
    expect(finding).toMatchObject({ outcome: "warning", message: expect.stringContaining("shop/canary, by podless.") });
    const annotations = { [CLAIM]: finding!.remedy!.split("=").at(-1) };
    cluster.edit(ANALYSIS_RUNS, object("canary").metadata, { metadata: { annotations } });
    await sim.runFor(10 * MINUTE);
    expect(object("canary").status.phase).toBe("Failed");
    expect(sim.runs("AnalysisRun")[0]!.status).toMatchObject({
      phase: "Inconclusive",
      message: "stopped because its object is claimed by another installation",
    });
  });
});

describe("two instances and one Stage", () => {
  it("leave it to the first, until its label names the other", async () => {
    const { sim, prod, put, editStage, annotations, followers } = stages.world({ ticks: true });
    // The other looks for Applications elsewhere, so the two disagree.
    const clusters = { prod: { namespaces: ["shop"], stageHealth: { argoCD: { cluster: "hub" } } }, hub: {} };
    const other = beside(sim, STAGE_HEALTH, { instanceId: "other", clusters });
    put(application("web"), stage("test"));
    await sim.runFor(2 * MINUTE);
    const writes = prod.writes.length;
    await sim.runFor(10 * MINUTE);
    expect([prod.writes.length, other.runs("StageHealth")]).toEqual([writes, []]);
    expect(annotations()["podless.dev/health"]).toBe("Healthy");

    editStage({ metadata: { labels: { "podless.dev/enabled": "other" } } });
    await sim.runFor(3 * MINUTE);
    expect([followers(), other.runs("StageHealth").length]).toEqual([[], 1]);
    expect(annotations()).toMatchObject({
      [CLAIM]: expect.stringMatching(/^other\./),
      "podless.dev/health": "Unknown",
    });
  });
});

describe("two instances and one Helm release", () => {
  it.each([
    ["Flux", ({ helmRelease }: any) => helmRelease()],
    [
      "its namespace",
      ({ cluster }: any) => cluster.put(NAMESPACES, { metadata: { name: "shop", labels: helm.OPTED_IN } }),
    ],
  ])("test it once between them, when it opts in through %s", async (_, optIn) => {
    const made = helm.world({ ticks: true });
    const helmTest = { definition: helmTestDefinition, reconciler: helmTestReconciler() };
    const other = beside(made.sim, helmTest, { instanceId: "other", clusters: { prod: { helmTest: {} } } });
    made.install({ hooks: [podHook("a")] });
    optIn(made);
    await made.sim.runFor(10 * MINUTE);
    const runs = [...made.sim.runs("HelmTest"), ...other.runs("HelmTest")];
    expect(runs.map(({ status }) => status.phase)).toEqual(["Successful"]);
  });
});
