import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { connectLocal } from "../../cli/cluster/connect.ts";
import { mirror } from "../../functions/analysis/mirror.ts";
import { MINUTE } from "../../shared/base/time.ts";
import { configSchema } from "../../shared/config/config.ts";
import { kubernetesGroup } from "../../shared/config/identity.ts";
import { referenceTo } from "../../shared/kubernetes/objects.ts";
import { ARGO, ARGO_CRDS, labelledRun, ownedBy } from "../functions/analysis/objects/argo.ts";
import { jobMetric } from "../functions/analysis/world.ts";
import { runCli, startCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFile } from "../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { ref } from "../lab/kubernetes.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, startRehearsal, type Rehearsal } from "./rehearsal.ts";
import { MemoryRecords } from "../simulation/memory-store.ts";

describe.skipIf(lacks(...REHEARSAL))("labelled AnalysisRuns on a real API server, with the printed RBAC", () => {
  let service: HttpServer;
  let rehearsal: Rehearsal;
  let kube: Rehearsal["kube"];

  beforeAll(async () => {
    service = await startHttpServer(({ target }) => ({ json: Number(target !== "/bad") }));
    const prod = { kubeconfig: { secret: "podless/prod" }, namespaces: ["shop"], egress: [service.url], analysis: {} };
    rehearsal = await startRehearsal({
      config: { clusters: { prod } },
      kubernetes: { namespaces: ["shop", "billing"], crds: ARGO_CRDS },
    });
    kube = rehearsal.kube;
  });
  afterEach(async () => expect(await rehearsal.takeProblems()).toEqual([]));
  afterAll(() => Promise.all([rehearsal.stop(), service.stop()]));

  const metric = (name: string, fields: object = {}) => ({
    name,
    successCondition: "result == 1",
    provider: { web: { url: `${service.url}/${name}` } },
    ...fields,
  });
  const endless = () => ({ metrics: [metric("good", { interval: "24h" })] });
  const object = (name: string) => ref(ARGO, "AnalysisRun", `shop/${name}`);
  const statusOf = async (name: string) => (await kube.get(object(name))).status;
  const reaches = (name: string, status: object) =>
    rehearsal.until(async () => expect(await statusOf(name)).toMatchObject(status));
  const asFunction = () => ({
    KUBECONFIG: kube.kubeconfigFor("analysis", [kubernetesGroup("podless", "analysis")]).file,
  });

  async function kubectlApply(manifest: object) {
    expect(await kube.kubectl(["apply", "-f", "-"], { input: JSON.stringify(manifest) })).toMatchObject({ code: 0 });
  }

  describe("by the resync alone", () => {
    it("a run gets its final status and Events, its Rollout is woken, and no other run is touched", async () => {
      const rollout = await kube.apply({ ...ref(ARGO, "Rollout", "shop/checkout"), spec: {} });
      const unlabelled = await kube.apply(labelledRun("argos", endless(), { labels: {} }));
      const metrics = [
        metric("good", { interval: "1s", count: 5 }),
        metric("bad", { interval: "1s", count: 3, failureLimit: 1 }),
      ];
      await kubectlApply(labelledRun("resync", { metrics }, ownedBy(rollout)));
      await rehearsal.tick();
      await rehearsal.skipUntil(async () => (await statusOf("resync"))?.phase === "Failed");
      await rehearsal.settle();

      expect(await statusOf("resync")).toMatchObject({
        message: 'Metric "bad" assessed Failed due to failed (2) > failureLimit (1)',
        runSummary: { count: 2, successful: 1, failed: 1 },
        metricResults: [
          { message: expect.stringContaining("Cut short") },
          { measurements: [{ value: "0" }, { value: "0" }] },
        ],
      });
      const reasons = (await kube.list("v1", "Event", "shop")).map(({ reason }) => reason);
      expect(reasons.sort()).toEqual(["AnalysisRunFailed", "MetricFailed", "MetricSuccessful"]);
      expect((await kube.get(rollout)).metadata.labels["podless.dev/analysis"]).toMatch(/^\w{8}$/);
      expect(await kube.get(unlabelled)).toEqual(unlabelled);
    });

    it("nothing is written while nothing changes, so the CRD has kept every field", async () => {
      await kube.apply(labelledRun("steady", { ...endless(), dryRun: [{ metricName: ".*" }] }));
      await rehearsal.tick();
      await reaches("steady", { phase: "Running" });
      const writes = async () => [
        rehearsal.writes().length,
        (await kube.calls()).filter(({ verb }) => !["get", "list"].includes(verb)).length,
      ];
      const before = await writes();
      await rehearsal.tick();
      expect(await writes()).toEqual(before);
    });
  });

  describe("by the webhook, with no tick", () => {
    beforeAll(async () => {
      await rehearsal.warm("ingest");
      await rehearsal.installWebhooks("prod");
    });

    it("kubectl apply leads to the final status, and ttlStrategy then deletes the object", async () => {
      await kubectlApply(
        labelledRun("hooked", { metrics: [metric("good")], ttlStrategy: { secondsAfterSuccess: 600 } }),
      );
      await reaches("hooked", { phase: "Successful", metricResults: [{ measurements: [{ value: "1" }] }] });
      await rehearsal.skip(11 * MINUTE);
      expect(await kube.get(object("hooked"))).toBeUndefined();
    });

    it("an invalid run ends as Error with Argo's message", async () => {
      await kube.apply(labelledRun("invalid", { metrics: [metric("good", { count: 2 })] }));
      const message = "Analysis spec invalid: metrics[0]: interval must be specified when count > 1";
      await reaches("invalid", { phase: "Error", message });
    });

    it("terminate passes, and podless stop does not", async () => {
      await kube.apply(["terminated", "stopped"].map((name) => labelledRun(name, endless())));
      for (const name of ["terminated", "stopped"]) await reaches(name, { phase: "Running" });
      await kube.patch(object("terminated"), { spec: { terminate: true } });
      expect(await rehearsal.runCli(["stop", "stopped"])).toMatchObject({ code: 0 });
      await reaches("terminated", { phase: "Successful", message: "Run Terminated" });
      await reaches("stopped", { phase: "Inconclusive" });
    });

    it("an object that is deleted and made again gets a new run, and none of the old one's status", async () => {
      const { metadata } = await kube.apply(labelledRun("again", endless()));
      await reaches("again", { phase: "Running" });
      await kube.delete(object("again"));
      await kube.apply(labelledRun("again", { metrics: [metric("other", { interval: "24h" })] }));
      await rehearsal.until(
        async () =>
          (await rehearsal.get(`prod/shop/AnalysisRun/again/${metadata.uid}`)).status.phase === "Inconclusive",
      );
      await reaches("again", { phase: "Running", metricResults: [{ name: "other" }] });
    });

    it("a Job runs in the run's own namespace, whichever it names, and decides the metric", async () => {
      await kube.apply(
        labelledRun("job", { metrics: [jobMetric("smoke", {}, { metadata: { labels: { team: "shop" } } })] }),
      );
      const job = { ...jobMetric("smoke", {}, { metadata: { namespace: "billing" } }) };
      // The CRD has no such field, so only a request can ask for it.
      const id = await rehearsal.start("prod/shop", {
        ...ref(ARGO, "AnalysisRun", "reaching"),
        spec: { metrics: [job] },
      });
      await rehearsal.until(async () => (await kube.list("batch/v1", "Job", "shop")).length === 2);
      await rehearsal.skip(MINUTE);
      expect(await kube.list("batch/v1", "Job", "billing")).toEqual([]);

      await rehearsal.request("POST", `/v1/runs/${id}/stop`);
      await rehearsal.settle();
      const [owned, ...others] = await kube.list("batch/v1", "Job", "shop");
      expect([owned.metadata.ownerReferences[0].name, others]).toEqual(["job", []]);
      const now = new Date().toISOString();
      const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
      await kube.patchStatus(owned, { conditions, startTime: now, completionTime: now, succeeded: 1 });
      await rehearsal.skipUntil(async () => (await statusOf("job")).phase === "Successful");
    });

    it("a spec reaches no other namespace's Secret", async () => {
      await kube.apply({ ...ref("v1", "Secret", "billing/api"), stringData: { token: "billing's" } });
      for (const [run, name] of Object.entries({ plain: "api", path: "../../billing/secrets/api" })) {
        const args = [{ name: "token", valueFrom: { secretKeyRef: { name, key: "token" } } }];
        await kube.apply(labelledRun(run, { args, metrics: [metric("good")] }));
        await reaches(run, { phase: "Error", message: expect.stringContaining("Unable to resolve metric arguments") });
      }
      expect(await kube.calls({ namespace: "billing" })).toEqual([]);
    });
  });

  describe("from a laptop", () => {
    const settings = { instanceId: "laptop", clusters: { prod: { namespaces: ["shop"], analysis: {} } } };
    const laptops = { labels: { "argo-rollouts.argoproj.io/controller-instance-id": "laptop" } };

    it("a mirror that is late loses to a newer status", async () => {
      const config = configSchema.parse(settings);
      const source = referenceTo(await kube.apply(labelledRun("late", endless(), laptops)));
      const [older, newer] = ["Running", "Failed"].map((phase): any => ({
        id: "prod/shop/AnalysisRun/late/1",
        source,
        status: { phase },
      }));
      const connect = connectLocal(config, { env: asFunction() });
      const contextWith = (get: () => Promise<unknown>): any => ({
        config,
        now: Date.now,
        cluster: () => connect("prod", new AbortController().signal),
        runs: { get },
        records: new MemoryRecords(),
      });
      let reads = 0;
      // Between the late mirror's reading of the run and its patch, the run ends and is mirrored.
      const overtaken = async () =>
        reads++ > 0
          ? newer
          : (await mirror(
              newer,
              contextWith(async () => newer),
            ),
            older);
      await mirror(older, contextWith(overtaken));
      expect([await statusOf("late"), reads]).toEqual([{ phase: "Failed" }, 2]);
    });

    it("serve adopts a run by its watch, before and after the API server restarts", async () => {
      const config = scratchFile("podless.yaml", settings);
      const serve = startCli(["serve", "--port", "0", "--config", config], { env: asFunction() });
      await serve.printed(/Serving on/);
      for (const name of ["before", "after"]) {
        if (name === "after") {
          expect(await rehearsal.takeProblems()).toEqual([]);
          await kube.restartApiServer();
          // Until it has loaded its roles, an API server that is starting refuses everyone.
          await rehearsal.takeProblems();
        }
        await eventually(() => kube.apply(labelledRun(name, { metrics: [metric("bad")] }, laptops)));
        await serve.until(async () => (await statusOf(name))?.phase === "Failed");
      }
      await serve.stop();
    });

    it("analyze runs a template from the cluster, with its Secret", async () => {
      const args = [{ name: "path", valueFrom: { secretKeyRef: { name: "where", key: "path" } } }];
      await kube.apply([
        { ...ref("v1", "Secret", "shop/where"), stringData: { path: "bad" } },
        {
          ...ref(ARGO, "AnalysisTemplate", "shop/stored"),
          spec: { args, metrics: [metric("{{args.path}}", { name: "m" })] },
        },
      ]);
      const env = { KUBECONFIG: kube.kubeconfig.file };
      expect(await runCli(["analyze", "--template", "stored", "-n", "shop"], { env })).toMatchObject({ code: 1 });
    });
  });
});
