import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../../shared/base/time.ts";
import { INSTANCE_LABEL } from "../../../../shared/kinds/analysis-run/spec.ts";
import { ANALYSIS_RUNS, EVENTS, EXPERIMENTS, JOBS, ROLLOUTS } from "../../../../shared/kubernetes/resources.ts";
import { jobMetric, web, world } from "../world.ts";
import { putRollout } from "./rollout.ts";

const CANARY = { namespace: "shop", name: "canary" };
const CHECKOUT = { namespace: "shop", name: "checkout" };
const REVISION = "rollout.argoproj.io/revision";
const endless = { metrics: [web("a", { interval: "30s" })] };
const UNNAMED = { canary: { currentStepAnalysisRunStatus: null } };

/** A run for step 1 of revision 2, with the metadata that Argo gives it. */
function rolloutRun(options: any, spec: any, type = "Step") {
  const made = world(options);
  const rollout = putRollout(made.cluster, "canary");
  const change = (patch: any) => made.cluster.edit(ROLLOUTS, CHECKOUT, patch);
  change({ metadata: { annotations: { [REVISION]: "2" } }, status: { stableRS: "old", currentStepIndex: 1 } });
  const labels = { [INSTANCE_LABEL]: "podless", "rollouts-pod-template-hash": "new", "rollout-type": type };
  const step = type === "Step" ? { "step-index": "1" } : {};
  made.apply("canary", spec, { ...rollout.owned, labels: { ...labels, ...step }, annotations: { [REVISION]: "2" } });
  const terminate = () => made.cluster.edit(ANALYSIS_RUNS, CANARY, { spec: { terminate: true } });
  return { ...made, rollout, change, terminate };
}

describe.each([
  ["a change is announced", { feed: true, ticks: true }],
  ["only the resync runs", { ticks: true }],
])("a Rollout's run, when %s,", (_, options) => {
  const WAIT = 100 * SECOND;

  it.each(["Step", "Background", "PrePromotion"])(
    "does not pass a %s analysis that a retry took up after it was terminated",
    async (type) => {
      const { sim, object } = rolloutRun(options, { ...endless, terminate: true }, type);
      await sim.runFor(WAIT);
      expect(object("canary").status).toMatchObject({
        phase: "Inconclusive",
        message: 'terminated before it had a verdict, and Rollout "checkout" has not been promoted',
      });
    },
  );

  it.each([
    ["is fully promoted", "Background", { stableRS: "new" }],
    ["is told to promote in full", "Step", { promoteFull: true }],
    ["is told to skip the step", "Step", { currentStepIndex: 2 }],
    ["has switched its active Service", "PrePromotion", { blueGreen: { activeSelector: "new" } }],
  ])("passes when terminated by a Rollout that %s", async (_, type, status) => {
    const { sim, object, change, terminate } = rolloutRun(options, endless, type);
    await sim.runFor(WAIT);
    change({ status });
    terminate();
    await sim.runFor(WAIT);
    expect(object("canary").status).toMatchObject({ phase: "Successful", message: "Run Terminated" });
  });

  it("passes with no further measurement when its revision is promoted and Argo only drops its name", async () => {
    const { sim, object, change, asked } = rolloutRun(options, endless, "Background");
    await sim.runFor(WAIT);
    change({ status: { stableRS: "new", ...UNNAMED } });
    const before = asked.length;
    await sim.runFor(31 * SECOND);
    expect([object("canary").status.phase, asked.length]).toEqual(["Successful", before]);
  });

  it.each([
    ["a new revision", { metadata: { annotations: { [REVISION]: "3" } }, status: UNNAMED }, false],
    ["an abort", { status: { abort: true, currentStepIndex: 0 } }, true],
  ])("is superseded by %s, and has its Job deleted", async (_, patch, terminates) => {
    const { sim, cluster, object, change, terminate } = rolloutRun(options, { metrics: [jobMetric("smoke")] });
    await sim.runFor(WAIT);
    expect(cluster.all(JOBS)).toHaveLength(1);
    change(patch);
    if (terminates) terminate();
    await sim.runFor(20 * SECOND);
    expect([object("canary").status.phase, cluster.all(JOBS)]).toEqual(["Inconclusive", []]);
    expect(sim.events.at(-1)).toMatchObject({
      detailType: "AnalysisRun Inconclusive",
      detail: { stopCause: "superseded" },
    });
  });

  it("keeps an early pass off the object if the Rollout was retried before the pass could be written", async () => {
    const { sim, cluster, object, change, terminate } = rolloutRun(options, endless);
    await sim.runFor(WAIT);
    cluster.refuse = ({ verb }) => (verb === "patch" ? "Unavailable" : undefined);
    change({ status: { currentStepIndex: 2 } });
    terminate();
    await sim.runFor(WAIT);
    expect(sim.runs("AnalysisRun")[0]!.status.phase).toBe("Successful");
    change({ status: { currentStepIndex: 1 } });
    cluster.refuse = () => undefined;
    await sim.runFor(5 * MINUTE);
    expect(object("canary").status.phase).toBe("Inconclusive");
  });

  it.each([undefined, "argo-2"])("goes back with its verdict to a controller whose instance id is %s", async (id) => {
    const { sim, cluster, change } = rolloutRun({ ...options, answer: () => 0 }, endless);
    change({ metadata: { labels: { [INSTANCE_LABEL]: id } } });
    const labelsWithVerdict = new Set();
    cluster.observers.push(({ after }: any) => {
      if (after?.status?.phase === "Failed") labelsWithVerdict.add(after.metadata.labels[INSTANCE_LABEL]);
    });
    await sim.runFor(WAIT);
    expect([...labelsWithVerdict]).toEqual([id]);
    expect(cluster.all(EVENTS).map(({ reason }) => reason)).toContain("AnalysisRunFailed");
  });

  it("is handed back if it ended with our label on", async () => {
    const { sim, cluster, object } = rolloutRun(options, endless);
    cluster.edit(ANALYSIS_RUNS, CANARY, { status: { phase: "Failed" } });
    await sim.runFor(WAIT);
    expect(object("canary").metadata.labels[INSTANCE_LABEL]).toBeUndefined();
  });

  it("changes no annotation of the Rollout, which Argo would copy to its ReplicaSet", async () => {
    const { sim, cluster, rollout } = rolloutRun(options, { metrics: [web("a", { interval: "30s", count: 2 })] });
    await sim.runFor(3 * MINUTE);
    expect(rollout.seen).toEqual(["Running", "Successful"]);
    expect(cluster.peek(ROLLOUTS, CHECKOUT).metadata.annotations).toEqual({ [REVISION]: "2" });
  });

  it("wakes the Rollout when it is deleted", async () => {
    const { sim, cluster, rollout } = rolloutRun(options, endless);
    await sim.runFor(WAIT);
    cluster.remove(ANALYSIS_RUNS, CANARY);
    await sim.runFor(WAIT);
    expect(rollout.seen).toEqual(["Running", undefined]);
  });

  it("leaves its Job and measures no more once its label is off", async () => {
    const spec = { metrics: [jobMetric("smoke"), web("a", { interval: "5s" })] };
    const { sim, cluster, asked } = rolloutRun(options, spec);
    await sim.runFor(WAIT);
    await sim.runUntil(() => sim.now() - asked.at(-1)!.at > SECOND);
    cluster.edit(ANALYSIS_RUNS, CANARY, { metadata: { labels: { [INSTANCE_LABEL]: null } } });
    const before = [asked.length, cluster.writes.length];
    await sim.runFor(10 * MINUTE);
    expect([asked.length, cluster.writes.length]).toEqual(before);
    expect([cluster.all(JOBS).length, sim.runs("AnalysisRun")[0]!.status.phase]).toEqual([1, "Inconclusive"]);
  });
});

describe("an Experiment's run", () => {
  function experimentRun(spec: any) {
    const made = world({ ticks: true });
    const { apiVersion, kind, metadata } = made.cluster.put(EXPERIMENTS, {
      metadata: { namespace: "shop", name: "trial" },
    });
    const owner = { apiVersion, kind, name: "trial", uid: metadata.uid, controller: true };
    made.apply("canary", spec, { ownerReferences: [owner] });
    return { ...made, end: (phase: any) => made.cluster.edit(EXPERIMENTS, metadata, { status: { phase } }) };
  }

  it("is no pass if the duration ran out before it was adopted", async () => {
    const { sim, object, end } = experimentRun({ ...endless, terminate: true });
    end("Successful");
    await sim.runFor(2 * MINUTE);
    expect(object("canary").status).toMatchObject({
      phase: "Inconclusive",
      message: 'Experiment "trial" ended before every metric was measured',
    });
  });

  it.each([
    ["Successful", "Successful"],
    ["Error", "Inconclusive"],
  ])("ends with an Experiment that is %s, as %s", async (phase, verdict) => {
    const { sim, object, end } = experimentRun(endless);
    await sim.runFor(2 * MINUTE);
    end(phase);
    await sim.runFor(MINUTE);
    expect(object("canary").status.phase).toBe(verdict);
  });
});

describe("an object", () => {
  it("with a field that only its CRD knows is measured, with a warning", async () => {
    const { sim, cluster, apply, object } = world({ feed: true });
    const metrics = Array.from({ length: 25 }, (_, index) => web(`m${index}`, { novelty: 1 }));
    apply("canary", { metrics });
    await sim.runFor(10 * SECOND);
    expect(object("canary").status.phase).toBe("Successful");
    const message = expect.stringMatching(/spec\.metrics\[0\]\.novelty.*spec\.metrics\[24\]\.novelty/);
    expect(cluster.all(EVENTS)).toContainEqual(expect.objectContaining({ type: "Warning", message }));
    expect(sim.events[0]).toMatchObject({ detailType: "AnalysisRun UnknownFields", detail: { message } });
  });

  it("with a provider that only its CRD knows is an Error", async () => {
    const { sim, apply, object } = world({ feed: true });
    apply("canary", { metrics: [{ name: "a", provider: { novelty: {} } }] });
    await sim.runFor(10 * SECOND);
    expect(object("canary").status.phase).toBe("Error");
  });

  it("keeps a verdict that it got from someone else while we measured", async () => {
    const { sim, cluster, apply, object } = world({ ticks: true });
    apply("canary", { metrics: [web("a", { interval: "1m", count: 3 })] });
    await sim.runFor(MINUTE);
    cluster.edit(ANALYSIS_RUNS, CANARY, { status: { phase: "Failed" } });
    await sim.runFor(10 * MINUTE);
    expect([object("canary").status.phase, sim.runs("AnalysisRun")[0]!.status.phase]).toEqual([
      "Failed",
      "Inconclusive",
    ]);
  });
});
