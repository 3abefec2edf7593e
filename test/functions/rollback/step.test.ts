import { describe, expect, it } from "vitest";
import { rollbackDefinition } from "../../../functions/rollback/definition.ts";
import { HOUR, SECOND } from "../../../shared/base/time.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { rightsIn } from "../../../shared/engine/definition.ts";
import {
  APPLICATIONS,
  DEPLOYMENTS,
  HELM_RELEASES,
  KUSTOMIZATIONS,
  SECRETS,
} from "../../../shared/kubernetes/resources.ts";
import { vector } from "../analysis/world.ts";
import { fluxStatus, releaseIn } from "../helm-test/releases.ts";
import { deploymentOf } from "../workload-health/objects.ts";
import { applyDeployment } from "./played.ts";
import { LABELS, triggerOf, WEB, world } from "./world.ts";

const refused = (why: string) => ({
  phase: "Failed",
  rollback: { outcome: "Refused", message: expect.stringContaining(why) },
});
const ROLLED_OUT = { name: "rolled-out", health: { workload: "deployment/web" } };
const ON_FAILURE = { onFailure: { rollback: { workload: "deployment/web" } } };

function analysed(annotations = {}, steps: object[] = []) {
  const provider = { prometheus: { address: "http://metrics.example.com", query: "up" } };
  const metrics = [{ name: "up", successCondition: "len(result) > 0 && result[0] == 1", provider }];
  const templates = [{ kind: "AnalysisTemplate", metadata: { name: "up", annotations }, spec: { metrics } }];
  return {
    templates,
    steps: [...steps, { name: "up", analysis: { templates: [{ templateName: "up" }] } }],
    ...ON_FAILURE,
  };
}

describe.each(["kubectl", "helm", "argo"] as const)("a Deployment from %s", (by) => {
  const workload = { kubectl: "deployment/web", helm: "release/web", argo: "app/web" }[by];

  it("is rolled back through what deployed it, and the events say so", async () => {
    const made = world({ by });
    const status = await made.release("good-1", "crash-2");
    expect(status).toMatchObject({ phase: "Failed", rollback: { outcome: "RolledBack", workload } });
    expect(made.image()).toBe("good-1");
    const told = made.sim.events
      .filter(({ detail }) => detail.rollback)
      .map(({ detailType, detail }) => [detailType, detail.rollback]);
    expect(told).toEqual(
      ["Rollback RolledBack", "Rollback Successful", "Verification Failed"].map((type) => [type, status.rollback]),
    );
    expect(JSON.stringify(made.sim.events)).not.toContain("hunter2");
  });

  it("is only a dry run until rollback is turned on", async () => {
    const made = world({ by, settings: { rollback: undefined, workloadHealth: {} } });
    expect(await made.release("good-1", "crash-2")).toMatchObject({
      phase: "Failed",
      rollback: { outcome: "DryRun", workload },
    });
    expect(made.cluster.writes).toEqual([]);
  });

  it("goes to the last revision that passed, and not to a later one that proved nothing", async () => {
    const made = world({ by });
    await made.release("good-1", "good-2", "hang-3", "crash-4");
    expect(made.image()).toBe("good-2");
  });

  it("never goes to a revision that failed", async () => {
    const made = world({ by });
    expect(await made.release("crash-1")).toMatchObject(refused("it has no earlier revision"));
    expect(await made.release("crash-2")).toMatchObject(refused("every earlier revision that is kept has failed"));
  });

  it("is not rolled back in turn, when what was restored fails too", async () => {
    const made = world({ by });
    for (const image of ["crash-1", "crash-2"]) {
      made.deploy(image);
      await made.sim.runFor(5 * SECOND);
    }
    expect((await made.release("crash-3")).rollback).toMatchObject({
      outcome: "Failed",
      message: expect.stringContaining("is not healthy"),
    });
    expect(made.verifications().at(-1)!.status).toMatchObject(refused("is not rolled back in turn"));
    expect(made.image()).toBe("crash-2");
  });

  it("is rolled back again when the same bad release is deployed again", async () => {
    const made = world({ by });
    expect((await made.release("good-1", "crash-2", "crash-2")).rollback.outcome).toBe("RolledBack");
    expect(made.sim.runs("Rollback")).toHaveLength(2);
    expect(made.image()).toBe("good-1");
  });
});

describe("nothing is rolled back", () => {
  async function released(options = {}) {
    const made = world({ triggers: [], ...options });
    await made.release("good-1", "good-2");
    return made;
  }

  it.each([
    ["the no-data policy", { "podless.dev/no-data": "fail" }, vector()],
    ["a condition on an empty result", {}, vector()],
    ["NaN", {}, vector("NaN")],
  ])("on a failure by %s", async (_how, annotations, body) => {
    const made = await released();
    made.provider.body = body;
    expect(await (await made.request("Verification", analysed(annotations)))()).toMatchObject(refused("lack of data"));
    made.provider.body = vector("0");
    expect((await (await made.request("Verification", analysed(annotations)))()).rollback.outcome).toBe("RolledBack");
  });

  it("when the image never appears", async () => {
    const made = await released();
    const steps = [{ ...ROLLED_OUT, health: { ...ROLLED_OUT.health, image: "good-3" } }];
    const status = await (await made.request("Verification", { steps, ...ON_FAILURE }))();
    expect([status.phase, status.rollback, status.message]).toEqual([
      "Inconclusive",
      undefined,
      expect.stringContaining("runs good-2, and not good-3"),
    ]);
  });

  it("when a metric fails while the release has yet to arrive", async () => {
    const made = await released();
    made.provider.body = vector("0");
    const { steps, ...rest } = analysed({}, [{ ...ROLLED_OUT, health: { ...ROLLED_OUT.health, image: "good-3" } }]);
    expect(await (await made.request("Verification", { ...rest, steps: [{ parallel: steps }] }))()).toMatchObject(
      refused("did not see the revision"),
    );
  });

  it("when an Application is Unhealthy over a commit that it could not even render", async () => {
    const made = await released({ by: "argo" });
    const unrendered = {
      sync: { status: "Unknown", revision: "good-3" },
      conditions: [{ type: "ComparisonError", message: "bad YAML" }],
    };
    made.cluster.edit(APPLICATIONS, { namespace: "argocd", name: "web" }, { status: unrendered });
    const steps = [{ name: "synced", health: { app: "web", revision: "good-3" }, timeout: "20s" }];
    const status = await (
      await made.request("Verification", { steps, onFailure: { rollback: { workload: "app/web" } } })
    )();
    expect(status).toMatchObject(refused("did not see the revision"));
  });

  it("when a newer revision arrived during the step that failed", async () => {
    const made = await released();
    made.provider.body = vector("0");
    const spec = analysed({}, [ROLLED_OUT]);
    Object.assign(spec.templates[0]!.spec.metrics[0]!, { initialDelay: "1m" });
    const verdict = await made.request("Verification", spec);
    made.sim.after(30 * SECOND, () => made.deploy("good-3"));
    expect(await verdict()).toMatchObject(refused("has moved on"));
    expect(made.image()).toBe("good-3");
  });

  it("past the hour's limit, until the hour is over", async () => {
    const made = world({ settings: { rollback: { dryRun: false, maxPerHour: 2 } } });
    for (const image of ["good-1", "crash-2"]) {
      for (const name of ["a", "b", "c", "d"]) applyDeployment(made.cluster, deploymentOf(name, image, LABELS));
      await made.settle();
    }
    const outcomes = made.sim.runs("Rollback").map(({ status }) => status.rollback.outcome);
    expect(outcomes.sort()).toEqual(["Refused", "Refused", "RolledBack", "RolledBack"]);
    await made.sim.runFor(HOUR);
    expect((await made.release("good-1", "crash-2")).rollback.outcome).toBe("RolledBack");
  });

  it("that had rolled out long before it was labelled", async () => {
    const made = world({
      triggers: [{ ...triggerOf(), spec: { ...analysed(), onFailure: triggerOf().spec.onFailure } }],
    });
    for (const image of ["good-1", "good-2"]) {
      made.deploy(image, { labels: {} });
      await made.settle();
    }
    made.provider.body = vector("0");
    made.cluster.edit(DEPLOYMENTS, WEB, { metadata: LABELS });
    made.sim.send("Verification", { type: "tick", scheduledTime: "2030-01-01T00:00:00Z" });
    await made.settle();
    expect(made.verifications().map(({ status }) => status)).toMatchObject([
      refused("long before the trigger first saw it"),
    ]);
  });

  it("that an operator owns", async () => {
    const made = world();
    await made.release("good-1");
    made.cluster.edit(DEPLOYMENTS, WEB, {
      metadata: { ownerReferences: [{ kind: "Kafka", name: "bus", controller: true }] },
    });
    expect(await made.release("crash-2")).toMatchObject(refused("the controller of Kafka bus owns it"));
  });
});

describe("a Helm release", () => {
  const role = (verb: string) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "web" },
    rules: [{ verbs: [verb] }],
  });
  const map = (value: string) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace: "billing", name: "web" },
    data: { value },
  });

  it.each([
    [
      "a kind that is not allowed",
      { more: [role("get")] },
      { more: [role("list")] },
      'differ in "ClusterRole" "web", and rollback.kinds',
    ],
    ["another namespace", { more: [map("1")] }, { more: [map("2")] }, "outside the release's namespace"],
    ["a rollback hook", { hooks: [{ name: "migrate", events: ["pre-rollback"] }] }, {}, 'the rollback hook "migrate"'],
  ])("is left alone where going back would touch %s", async (_what, first, second, why) => {
    const made = world({ by: "helm" });
    made.helm(deploymentOf("web", "good-1", LABELS), first);
    await made.settle();
    made.helm(deploymentOf("web", "crash-2", LABELS), second);
    await made.settle();
    expect(made.verifications().at(-1)!.status).toMatchObject(refused(why));
    expect(made.cluster.writes).toEqual([]);
  });

  it("is not rolled back for a change that was made by hand, which is undone by itself", async () => {
    const made = world({ by: "helm" });
    await made.release("good-1", "good-2");
    const entry = (manager: string, time: string, fieldsV1: object) => ({
      manager,
      operation: "Update",
      time,
      fieldsV1,
    });
    const managedFields = [
      entry("helm", "2030-01-01T00:00:00Z", {
        "f:metadata": { "f:annotations": { "f:meta.helm.sh/release-name": {} } },
      }),
      entry("kubectl-set", "2030-01-01T00:01:00Z", { "f:spec": { "f:template": {} } }),
    ];
    applyDeployment(made.cluster, deploymentOf("web", "crash-3", { managedFields }));
    await made.settle();
    expect([made.image(), made.cluster.all(SECRETS).length]).toEqual(["good-2", 2]);
  });

  it("is marked as failed, and not left pending, if an object is refused midway", async () => {
    const made = world({ by: "helm" });
    made.cluster.refuse = ({ what }) =>
      what.startsWith("PATCH") && !what.includes("dryRun") ? "Forbidden" : undefined;
    expect((await made.release("good-1", "crash-2")).rollback).toMatchObject({
      outcome: "Failed",
      message: expect.stringContaining("Forbidden"),
    });
    expect(made.cluster.all(SECRETS).map((secret) => releaseIn(secret).info.status)).toEqual([
      "superseded",
      "deployed",
      "failed",
    ]);
  });
});

describe("beside GitOps", () => {
  const marks = (controller: string, namespace = "shop") => ({
    labels: {
      ...LABELS.labels,
      [`${controller}.toolkit.fluxcd.io/name`]: "web",
      [`${controller}.toolkit.fluxcd.io/namespace`]: namespace,
    },
  });
  const suspending = { triggers: [triggerOf(undefined, { suspend: true })] };
  const automated = { by: "argo", applicationSpec: { syncPolicy: { automated: {} } } } as const;

  async function fluxRelease(options: object, release = "web", namespace = "shop") {
    const made = world({ by: "helm", ...options });
    const status = fluxStatus();
    made.cluster.put(HELM_RELEASES, {
      metadata: { namespace, name: "web" },
      spec: {},
      status: { ...status, history: [{ ...status.history[0], name: release }] },
    });
    for (const image of ["good-1", "crash-2"]) {
      made.deploy(image, marks("helm", namespace));
      await made.settle();
    }
    return { ...made, status: made.verifications().find(({ status }) => status.rollback)!.status };
  }

  it("an Application with automated sync is refused, and the event has what a revert needs", async () => {
    const made = world(automated);
    const status = await made.release("good-1", "crash-2");
    expect(status).toMatchObject(refused('add "suspend: true"'));
    const revert = {
      controller: "Application argocd/web",
      repository: "https://git.example.com/shop.git",
      path: "deploy",
      commit: "crash-2",
      goodCommit: "good-1",
    };
    expect(
      made.sim.events.find(({ detailType }) => detailType === "Verification Failed")!.detail.rollback.revert,
    ).toEqual(revert);
    expect(made.cluster.writes).toEqual([]);
  });

  it("an Application whose ApplicationSet would turn its sync on again is refused, even with suspend", async () => {
    const made = world({ ...automated, ...suspending });
    made.cluster.edit(
      APPLICATIONS,
      { namespace: "argocd", name: "web" },
      { metadata: { ownerReferences: [{ kind: "ApplicationSet", name: "all" }] } },
    );
    expect(await made.release("good-1", "crash-2")).toMatchObject(refused("ApplicationSet all would turn"));
  });

  it("a tenant cannot reach an Application by forging its annotation, or one that deploys elsewhere too", async () => {
    const made = world({ by: "argo" });
    const app = { namespace: "argocd", name: "web" };
    const [own] = made.cluster.peek(APPLICATIONS, app).status.resources;
    made.cluster.edit(APPLICATIONS, app, { status: { resources: [{ ...own, namespace: "billing" }] } });
    expect(await made.release("good-1", "crash-2")).toMatchObject(
      refused("no Application argocd/web is found that lists it"),
    );
    made.cluster.edit(APPLICATIONS, app, { status: { resources: [own, { ...own, namespace: "billing" }] } });
    expect(await made.release("crash-3")).toMatchObject(refused("outside its namespace"));
    expect(made.cluster.writes).toEqual([]);
  });

  it("Flux's release is refused without suspend, and with it is suspended first", async () => {
    expect((await fluxRelease({})).status).toMatchObject(refused("HelmRelease shop/web would upgrade it again"));
    const { status, cluster } = await fluxRelease(suspending);
    expect(status.rollback).toMatchObject({ outcome: "RolledBack", resume: "flux resume helmrelease web -n shop" });
    expect(cluster.writes.filter(({ what }) => !what.includes("dryRun"))[0]).toMatchObject({
      verb: "patch",
      what: "HelmRelease",
    });
  });

  it.each([
    ["another release's", "cart", "shop", "has not recorded its release"],
    ["another namespace's", "web", "billing", "workloadHealth.crossNamespaceFrom"],
  ])("a tenant cannot suspend %s HelmRelease by forging labels", async (_whose, release, namespace, why) => {
    const { status, cluster } = await fluxRelease(suspending, release, namespace);
    expect([status, cluster.writes]).toMatchObject([refused(why), []]);
  });

  it.each([
    [false, "Refused"],
    [true, "RolledBack"],
  ])("a Deployment of a Kustomization whose suspend is %s is %s", async (suspend, outcome) => {
    const made = world(suspending);
    const commit = "9".repeat(40);
    made.cluster.put(KUSTOMIZATIONS, {
      metadata: WEB,
      spec: { suspend, path: "./shop" },
      status: { lastAttemptedRevision: `main@sha1:${commit}` },
    });
    for (const image of ["good-1", "crash-2"]) {
      made.deploy(image, marks("kustomize"));
      await made.settle();
    }
    const revert = {
      controller: "Kustomization shop/web",
      path: "./shop",
      commit,
      images: ["crash-2"],
      goodImages: ["good-1"],
    };
    expect(made.sim.runs("Rollback")[0]!.status.rollback).toMatchObject({ outcome, revert });
  });
});

it("a dry run has no right to change anything", () => {
  const verbs = (cluster: object) => {
    const config = configSchema.parse({ clusters: { prod: { namespaces: ["shop"], stageHealth: {}, ...cluster } } });
    return [...new Set(rightsIn(config, rollbackDefinition, "prod").flatMap((right) => right.verbs))].sort();
  };
  expect([verbs({}), verbs({ workloadHealth: {} }), verbs({ rollback: {} })]).toEqual([
    [],
    ["get", "list"],
    ["get", "list"],
  ]);
  expect(verbs({ rollback: { dryRun: false } })).toContain("patch");
});
