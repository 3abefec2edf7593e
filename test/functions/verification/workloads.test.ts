import { describe, expect, it } from "vitest";
import { SECOND, timestamp } from "../../../shared/base/time.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { hasCheckedRevision } from "../../../shared/kinds/verification/status.ts";
import { checkTriggers } from "../../../shared/kinds/verification/triggers.ts";
import { ANALYSIS_TEMPLATES, DEPLOYMENTS, JOBS } from "../../../shared/kubernetes/resources.ts";
import { vector } from "../analysis/world.ts";
import { applyDeployment } from "../rollback/played.ts";
import { LABELS, triggerOf, WEB, world } from "../rollback/world.ts";
import { deploymentOf } from "../workload-health/objects.ts";
import { jobHook } from "./objects.ts";

type Made = ReturnType<typeof world>;

async function tick({ sim, settle }: Made) {
  sim.send("Verification", { type: "tick", scheduledTime: timestamp(sim.now()) });
  await settle();
}

describe("a workloads trigger", () => {
  it("verifies each rollout of each labelled workload once, and neither a scale-up nor a workload without the label", async () => {
    const made = world();
    applyDeployment(made.cluster, deploymentOf("other", "good-1"));
    await made.release("good-1", "shop/good:2");
    made.cluster.edit(DEPLOYMENTS, WEB, { spec: { replicas: 2 } });
    await tick(made);
    expect(made.verifications().map(({ spec, status }) => [status.phase, spec.trigger.args])).toEqual([
      ["Successful", { namespace: "shop", workload: "deployment/web", name: "web", revision: "1", image: "good-1" }],
      [
        "Successful",
        { namespace: "shop", workload: "deployment/web", name: "web", revision: "2", image: "shop/good:2" },
      ],
    ]);
  });

  it("writes nothing at rest, and forgets a workload that is gone", async () => {
    const made = world();
    await made.release("good-1");
    await tick(made);
    const stored = () => JSON.stringify([made.sim.records.all(), [...made.sim.store.items.values()]]);
    const before = stored();
    await tick(made);
    expect(stored()).toBe(before);
    made.cluster.remove(DEPLOYMENTS, WEB);
    await tick(made);
    expect(made.sim.records.all().filter(({ type }) => type === "verification-latest")).toEqual([]);
  });

  it("ends a Verification as Inconclusive when a newer rollout begins", async () => {
    const made = world();
    made.deploy("hang-1");
    await made.sim.runFor(20 * SECOND);
    await made.release("good-2");
    expect(made.verifications().map(({ status }) => status.phase)).toEqual(["Inconclusive", "Successful"]);
  });

  it("runs the templates that a workload's annotation names, with its arguments", async () => {
    const made = world();
    const provider = { prometheus: { address: "http://metrics.example.com", query: 'up{job="{{args.name}}"}' } };
    const spec = { args: [{ name: "name" }], metrics: [{ name: "up", successCondition: "result[0] == 1", provider }] };
    made.cluster.put(ANALYSIS_TEMPLATES, { metadata: { namespace: "shop", name: "own" }, spec });
    made.provider.body = vector("0");
    await made.release("good-1");
    made.deploy("good-2", { annotations: { "podless.dev/templates": "own" } });
    await made.settle();
    expect(made.verifications()[1]!.status).toMatchObject({
      message: expect.stringContaining('step "podless.dev/templates" failed'),
      rollback: { outcome: "RolledBack" },
    });
    expect(made.sim.runs("AnalysisRun")[0]!.spec.args).toEqual([{ name: "name", value: "web" }]);
  });

  it("undoes the rollout of an image that is no valid reference, and keeps its text out of queries", async () => {
    const made = world({
      triggers: [triggerOf([{ name: "up", health: { workload: "{{args.workload}}", image: "{{args.image}}" } }])],
    });
    await made.release("good-1", '${crash}"} or vector(1)../');
    const { spec, status } = made.verifications()[1]!;
    expect([spec.trigger.args.image, status.rollback.outcome]).toEqual(["x__crash____or_vector_1__./", "RolledBack"]);
  });

  it.each([
    [{ health: { app: "{{args.name}}" } }, {}],
    [{ health: { workload: "{{args.workload}}", namespace: "billing" } }, {}],
    [{ health: { workload: "deployment/web", namespace: "{{args.name}}" } }, {}],
    [{ health: { workload: "deployment/{{args.image}}" } }, {}],
    [{ health: { workload: "{{args.workload}}" } }, { workload: "app/{{args.name}}" }],
    [{ health: { workload: "{{args.workload}}" } }, { workload: "{{args.name}}/web" }],
  ])("lets no workload's text choose something outside its namespace: %j, %j", (step, rollback) => {
    const prod = { namespaces: ["shop", "billing"], stageHealth: {}, rollback: {} };
    const check = (trigger: object) =>
      checkTriggers(configSchema.parse({ clusters: { prod: { ...prod, verification: { triggers: [trigger] } } } }));
    check(
      triggerOf([{ name: "fine", health: { workload: "release/{{args.name}}", namespace: "{{args.namespace}}" } }]),
    );
    expect(() => check(triggerOf([{ name: "step", ...step }], rollback))).toThrow(
      /a workload's (name|revision and image) may/,
    );
  });
});

describe("a Helm test step", () => {
  const spec = { args: [{ name: "revision", value: "1" }], steps: [{ name: "smoke", helmTest: { release: "web" } }] };

  function installed(image: string, settings = {}) {
    const made = world({ by: "helm", triggers: [], settings: { helmTest: {}, ...settings } });
    made.cluster.observers.push(({ resource, before, after }) => {
      if (resource.kind !== "Job" || before || !after) return;
      made.sim.after(SECOND, () =>
        made.cluster.edit(JOBS, after.metadata, { status: { conditions: [{ type: "Complete", status: "True" }] } }),
      );
    });
    made.helm(deploymentOf("web", image, LABELS), { hooks: [jobHook()] } as object);
    return made;
  }

  it("waits for the release's workloads, and then tests that revision", async () => {
    const made = installed("good-1");
    const status = await (await made.request("Verification", spec))();
    expect([status.phase, status.warnings, hasCheckedRevision(status)]).toEqual(["Successful", undefined, true]);
    const [[health], [test]] = [made.sim.runs("WorkloadHealth"), made.sim.runs("HelmTest")];
    expect([test!.spec.revision, test!.createdAt >= health!.endedAt!]).toEqual([1, true]);
  });

  it("fails without testing when the new pods crash", async () => {
    const made = installed("crash-1");
    expect(await (await made.request("Verification", spec))()).toMatchObject({
      phase: "Failed",
      message: expect.stringContaining("crash loop"),
    });
    expect(made.sim.runs("HelmTest")).toEqual([]);
  });

  it.each([
    ["workloadHealth is off", { rollback: undefined }, 'does not have the key "workloadHealth"'],
    ["it may not read them", {}, "Deployment shop/web cannot be read"],
  ])("warns, and vouches for no revision, when %s", async (_why, settings, says) => {
    const made = installed("crash-1", settings);
    made.cluster.refuse = ({ what }) => (what === "Deployment" ? "Forbidden" : undefined);
    const status = await (await made.request("Verification", spec))();
    expect([status.phase, hasCheckedRevision(status)]).toEqual(["Successful", false]);
    expect(made.verifications()[0]!.reason).toMatch(
      /^1 step passed, but in step "smoke" the release's workloads were not checked/,
    );
    expect(status.warnings).toEqual([expect.stringContaining(says), "no step checked that revision 1 is what runs"]);
  });
});
