import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { CLASS, podOf, reviewOf, storeRecommendation, webhook } from "./webhook.ts";

const recommended = { app: { cpu: "500m", memory: "512Mi" } };
const app = (resources: object = { requests: { cpu: "100m", memory: "128Mi" } }, metadata?: object) =>
  podOf({ containers: [{ name: "app", resources }] }, metadata);

describe("the webhook", () => {
  it("patches only its own paths, in a fixed order, and keeps fields that it does not know", async () => {
    const { admit } = await webhook({ recommended: { ...recommended, b: { cpu: "9" } }, settings: { profile: "ci" } });
    const containers = [{ name: "app", resources: {}, fromTheFuture: 1 }, { name: "b" }];
    const { response, patch } = await admit(podOf({ containers, priority: 0, preemptionPolicy: "Never" }));
    expect(response).toMatchObject({ uid: "u-1", allowed: true, patchType: "JSONPatch" });
    expect(patch).toEqual([
      { op: "add", path: "/spec/containers/0/resources/requests", value: recommended.app },
      { op: "add", path: "/spec/containers/1/resources", value: { requests: { cpu: "9" } } },
      { op: "add", path: "/spec/priorityClassName", value: CLASS },
      { op: "remove", path: "/spec/preemptionPolicy" },
      { op: "remove", path: "/spec/priority" },
    ]);
  });

  it.each([
    ["by default", { settings: { mode: undefined } }, "the mode is report"],
    ["in a namespace with a quota", { facts: { hasQuota: true } }, "the namespace has a ResourceQuota"],
  ])("only reports %s", async (_, setup, because) => {
    const { response } = await (await webhook({ recommended: { app: { cpu: "500m" } }, ...setup })).admit(app());
    const warnings = [`podless: would change app's cpu request from 100m to 500m, but ${because}`];
    expect(response).toEqual({ uid: "u-1", allowed: true, warnings });
  });

  it("without the ci profile lowers nothing, caps its own raises, and sets no class", async () => {
    const { admit } = await webhook({ recommended: { app: { cpu: "16", memory: "30Gi" } } });
    const { patch } = await admit(app({ requests: { cpu: "12", memory: "1Gi" } }));
    expect(patch).toEqual([{ op: "add", path: "/spec/containers/0/resources/requests/memory", value: "20Gi" }]);
  });

  it.each([
    ["its own", [], "2"],
    ["a LimitRange's", [{ type: "Container", default: { cpu: "200m" } }], "2"],
    ["a LimitRange's, and is just what we recommend", [{ type: "Container", default: { cpu: "200m" } }], "500m"],
  ])("does not lower a request to a limit that is %s", async (_, limits, cpu) => {
    const { admit } = await webhook({ recommended: { app: { cpu: "500m" } }, facts: { limits } });
    expect((await admit(app({ requests: { cpu }, limits: { cpu: "200m" } }))).patch).toEqual([]);
  });

  it.each([
    ["doubles no limit", [{ type: "Container", default: { memory: "1Gi" } }], "256Mi"],
    ["raises nothing, if a sidecar might come without a limit", [], "128Mi"],
  ])("under a maximum for the whole pod, %s", async (_, others, memory) => {
    const facts = { limits: [{ type: "Pod", max: { memory: "4Gi" } }, ...others] };
    const { admit } = await webhook({
      recommended: { app: { memory: "512Mi" } },
      facts,
      settings: { mutateLimits: true },
    });
    const limits = { memory: "256Mi" };
    expect((await admit(app({ requests: { memory: "128Mi" }, limits }))).resources).toEqual({
      requests: { memory },
      limits,
    });
  });

  it("sets no class that does not exist", async () => {
    const { admit } = await webhook({ settings: { profile: "ci" }, hasClass: false });
    expect((await admit(app({ requests: { cpu: "8" } }))).patch).toEqual([]);
  });

  it("takes a limit without a request for a request of that size", async () => {
    const { admit } = await webhook({ recommended, settings: { mutateLimits: true, profile: "ci" } });
    const { resources } = await admit(app({ limits: { cpu: "1", memory: "1Gi" } }));
    expect(resources).toEqual({ requests: { cpu: "1", memory: "1Gi" }, limits: { memory: "2Gi" } });
  });

  it.each([
    [{ owner: "Deployment/web", resource: "cpu" }, "100m"],
    [{ owner: "Deployment/web", resource: "cpu", container: "app" }, "100m"],
    [{ owner: "Deployment/web", resource: "cpu", container: "proxy" }, "500m"],
    [{ owner: "Deployment/other", resource: "cpu" }, "500m"],
    [{ owner: "StatefulSet/web", resource: "cpu" }, "500m"],
    [{ owner: "OpenTelemetryCollector/web", resource: "cpu" }, "100m"],
    [{ owner: "OpenTelemetryCollector/other", resource: "cpu" }, "500m"],
  ])("with an autoscaler on %j, requests %s", async (entry, cpu) => {
    const { admit } = await webhook({ recommended, facts: { autoscaled: [entry] } });
    expect((await admit(app())).resources.requests).toEqual({ cpu, memory: "512Mi" });
  });

  it("reports a tenfold shortfall as a warning and a log line, but logs nothing of a dry run", async () => {
    const { admit, lines } = await webhook({ recommended });
    const pod = app({ requests: { cpu: "10m" } }, { labels: { "prow.k8s.io/job": "pull-unit" } });
    const dry = await admit(pod, { dryRun: true });
    expect(lines).toEqual([]);
    expect((await admit(pod)).response).toEqual(dry.response);
    expect(dry.warnings).toEqual(["podless: container app requests 10m of cpu and needs 500m, over ten times as much"]);
    const report = { workloadName: "pull-unit", workloadType: "prowjob", configured: "10m", determined: "500m" };
    expect(lines[0]).toMatchObject({ ...report, resource: "cpu" });
  });

  it.each([
    ["that opts out", app(undefined, { annotations: { "podless.dev/scale": "false" } }), {}],
    ["that mirrors a static one", app(undefined, { annotations: { "kubernetes.io/config.mirror": "x" } }), {}],
    ["with no owner", app(undefined, { ownerReferences: [] }), {}],
    ["in a namespace that it knows nothing of", app(), { namespace: "billing" }],
    ["that is updated", app(), { operation: "UPDATE" }],
    ["that is no pod", app(), { kind: { group: "apps", version: "v1", kind: "Deployment" } }],
  ])("says nothing of one %s", async (_, pod, request) => {
    const { response } = await (await webhook({ recommended })).admit(pod, request);
    expect(response).toEqual({ uid: "u-1", allowed: true });
  });

  it("changes nothing once the recommender has stopped checking its facts", async () => {
    const { admit, clock } = await webhook({ recommended });
    clock.now += 21 * MINUTE;
    expect((await admit(app())).patch).toEqual([]);
  });

  it("calls neither the store nor the cluster while its cache is filled, and then sees what is new", async () => {
    const { admit, reads, cluster, clock, records } = await webhook({ recommended });
    await admit(app());
    await storeRecommendation(records, "prod", "shop/Deployment/web", { app: { cpu: "700m" } });
    clock.now += 9 * SECOND;
    expect((await admit(app())).resources.requests.cpu).toBe("500m");
    expect([reads.length, cluster.calls.length]).toEqual([3, 0]);
    clock.now += MINUTE;
    expect((await admit(app())).resources.requests.cpu).toBe("700m");
  });
});

describe("when something is wrong, the webhook", () => {
  it.each(["", "{", "[]", "{}", JSON.stringify({ ...reviewOf(app()), kind: "Pod" })])(
    "answers 400 to %j",
    async (body) => {
      expect((await (await webhook()).post(body)).status).toBe(400);
    },
  );

  it("answers 401 to a wrong token, and only allows in a cluster where it is off", async () => {
    const { post } = await webhook({ recommended });
    expect((await post("{}", "prod", "0".repeat(64))).status).toBe(401);
    expect((await post(JSON.stringify(reviewOf(app())), "off")).body.response).toEqual({ uid: "u-1", allowed: true });
  });

  it.each([
    [null, "must be a mapping"],
    [podOf({ containers: "app" }), "spec.containers: must be a list"],
    [app({ requests: { memory: "1GB" } }), '"1GB" is not a quantity'],
    [app({ requests: { cpu: "1e999999999" } }), "exponent"],
    [app(undefined, { annotations: { "podless.dev/scale": "no\n" } }), 'must be "true" or "false"'],
    [podOf({ containers: Array.from({ length: 501 }, () => ({ name: "a" })) }), "over 500 containers"],
  ])("allows a pod that it cannot understand, with a warning (%#)", async (pod, warning) => {
    const { response } = await (await webhook({ recommended })).admit(pod);
    expect(response).toEqual({ uid: "u-1", allowed: true, warnings: [expect.stringContaining(warning)] });
  });

  const fails = () => Promise.reject(new Error("arn:aws:secret"));
  const hangs = () => new Promise<never>(() => undefined);

  it.each([
    ["the store fails", { records: { get: fails } }],
    ["the store hangs", { records: { get: hangs }, deadlineMs: 20 }],
    ["its key cannot be read", { hookKey: fails }],
    ["its key never comes", { hookKey: hangs, deadlineMs: 20 }],
    ["a record is damaged", { recommended: { app: { cpu: "lots" } } }],
  ])("allows the pod unchanged if %s, and tells the cause only to its log", async (_, setup) => {
    const { admit, lines } = await webhook({ recommended, ...setup });
    const { patch, warnings } = await admit(app());
    expect(patch).toEqual([]);
    expect(warnings).toEqual([expect.stringMatching(/^podless: the pod is left as it is: there was a fault[^:]*$/)]);
    expect(lines).toMatchObject([{ message: "a pod was admitted unchanged after a fault" }]);
  });
});
