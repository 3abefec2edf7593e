import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { helm } from "../functions/helm-test/lab.ts";
import { READY_EXPR, readyExprGate } from "../functions/helm-test/ready-expr.ts";
import { type Child, start } from "../lab/child.ts";
import { runCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFolder } from "../lab/folders.ts";
import { type HttpServer, startHttpServer } from "../lab/http-server.ts";
import { ref } from "../lab/kubernetes.ts";
import { programPath } from "../lab/programs.ts";
import { testPod, writeChart } from "../nodes/chart.ts";
import { type Cluster, startCluster } from "../nodes/cluster.ts";
import { startFlux } from "./flux.ts";
import { lacksPeers, peerCrds } from "./peer.ts";
import { MODES, type Serve, startServe } from "./serve.ts";

const FLUX = ["helm-controller", "source-controller"];
const HELM_RELEASE = "helm.toolkit.fluxcd.io/v2";

const conditionOf = (object: any, type: string) => object.status?.conditions?.find((each: any) => each.type === type);
const shown = (object: any, name: string) => object.metadata.annotations?.[`podless.dev/test-${name}`];

describe.skipIf(lacksPeers(...FLUX))("beside Flux", () => {
  let kube: Cluster;
  let repository: HttpServer;
  let controllers: Child[];
  let gate: Awaited<ReturnType<typeof readyExprGate>>;

  beforeAll(async () => {
    kube = await startCluster({ crds: peerCrds(...FLUX) });
    const charts = scratchFolder("charts");
    await helm(kube, ["package", writeChart(testPod(`command: [sh, -c, "exit {{ .Values.code }}"]`)), "-d", charts]);
    await helm(kube, ["repo", "index", charts]);
    repository = await startHttpServer(({ url }) => ({ body: readFileSync(join(charts, url.pathname)) }));

    controllers = await startFlux(kube);
    gate = await readyExprGate(kube);
  });
  afterAll(() => Promise.all([kube.stop(), repository.stop(), ...controllers.map((each) => each.stop())]));

  describe.each(MODES)("by %s", (mode) => {
    const namespace = mode;
    let serve: Serve;

    beforeAll(async () => {
      await kube.createNamespaces(namespace);
      const source = ref("source.toolkit.fluxcd.io/v1", "HelmRepository", `${namespace}/charts`);
      await kube.apply({ ...source, spec: { url: repository.url, interval: "1h" } });
      serve = await startServe(kube, {
        mode,
        config: { clusters: { lab: { namespaces: [namespace], helmTest: {} } } },
      });
    });
    afterEach(async () => expect(await serve.refusals()).toEqual([]));
    afterAll(() => serve.stop());

    /** A HelmRelease whose test Pod exits with the code in a ConfigMap. */
    async function install(name: string, code: number, { optIn = true, spec = {} } = {}) {
      const object = ref(HELM_RELEASE, "HelmRelease", `${namespace}/${name}`);
      const setCode = (value: number) =>
        kube.apply({ ...ref("v1", "ConfigMap", `${namespace}/${name}`), data: { "values.yaml": `code: ${value}` } });
      const annotate = (annotations: object) => kube.patch(object, { metadata: { annotations } });
      const until = (check: (current: any) => unknown) =>
        eventually(async () => {
          const current = await kube.get(object);
          if (!check(current)) throw new Error(JSON.stringify([current.metadata.annotations, current.status]));
          return current;
        });

      async function reconcile() {
        const request = crypto.randomUUID();
        await annotate({ "reconcile.fluxcd.io/requestedAt": request });
        return until((now) => now.status.lastHandledReconcileAt === request && !conditionOf(now, "Reconciling"));
      }

      await setCode(code);
      await kube.create({
        ...object,
        metadata: { ...object.metadata, labels: { "podless.dev/enabled": String(optIn) } },
        spec: {
          interval: "1h",
          chart: { spec: { chart: "demo", sourceRef: { kind: "HelmRepository", name: "charts" } } },
          valuesFrom: [{ kind: "ConfigMap", name }],
          ...spec,
        },
      });
      return {
        object,
        annotate,
        until,
        reconcile,
        /** It leaves the HelmRelease's generation as it was. */
        upgrade: (value: number) => setCode(value).then(reconcile),
        verdict: (revision: number) =>
          until((now) => shown(now, "revision") === `${revision}` && shown(now, "ended-at")),
        /** Of the Events that podless has recorded, which are all about tests. */
        reasons: async () =>
          (await kube.list("v1", "Event", namespace))
            .filter(({ involvedObject, reason }) => involvedObject.name === name && reason.startsWith("Test"))
            .map(({ reason }) => reason),
      };
    }

    /** Gives a function that returns every version of a HelmRelease from this one on. */
    async function recordWrites({ metadata: { name, resourceVersion } }: any) {
      const query = `watch=1&resourceVersion=${resourceVersion}&fieldSelector=metadata.name=${name}`;
      const path = `/apis/${HELM_RELEASE}/namespaces/${namespace}/helmreleases?${query}`;
      const watch = start(await programPath("kubectl"), ["get", "--raw", path, `--kubeconfig=${kube.kubeconfig.file}`]);
      onTestFinished(() => watch.signal("SIGKILL"));
      return () =>
        watch.output.stdout
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line).object);
    }

    it("tests new releases with no warning, and Flux does not upgrade them for it", async () => {
      const releases = await Promise.all(["a", "b", "c"].map((name) => install(name, 0)));
      for (const { object, verdict, reconcile, reasons } of releases) {
        const tested = await verdict(1);
        expect(shown(tested, "result")).toBe("Successful");
        expect(await helm(kube, ["status", object.metadata!.name!, "-n", namespace])).toMatch(/Phase:\s+Succeeded/);
        const after = await reconcile();
        expect(after.status.history).toMatchObject([{ version: 1, digest: shown(tested, "digest") }]);
        expect(conditionOf(after, "Ready").status).toBe("True");
        await eventually(async () => (await reasons()).includes("TestSucceeded"));
        expect(await reasons()).toEqual(["TestSucceeded"]);
      }
    });

    it("keeps the manual's readyExpr false through every write of an upgrade whose test fails", async () => {
      const release = await install("upgraded", 0);
      const passed = await release.verdict(1);
      expect(await gate(passed)).toBe("open");
      const writes = await recordWrites(passed);
      await release.upgrade(1);
      const failed = await release.verdict(2);
      expect([shown(failed, "result"), failed.metadata.generation]).toEqual(["Failed", passed.metadata.generation]);

      await eventually(() => writes().some((write) => shown(write, "result") === "Failed"));
      const ofUpgrade = writes().filter((write) => conditionOf(write, "Ready").reason !== "InstallSucceeded");
      expect(new Set(await Promise.all(ofUpgrade.map(gate)))).toEqual(new Set(["closed"]));
      expect((await release.reconcile()).status.history[0]).toMatchObject({ version: 2, status: "deployed" });
    });

    it("has Flux hold back a dependent release until the tests pass", async () => {
      const first = await install("first", 1);
      const dependsOn = [{ name: "first", readyExpr: READY_EXPR }];
      const second = await install("second", 0, { optIn: false, spec: { dependsOn } });
      expect(shown(await first.verdict(1), "result")).toBe("Failed");
      await second.until((now) => conditionOf(now, "Ready")?.reason === "DependencyNotReady");
      await first.upgrade(0);
      const installed = await second.until((now) => now.status.history);
      const passed = await first.verdict(2);
      const toSecond = (time: string) => Math.floor(Date.parse(time) / 1000);
      expect(toSecond(installed.status.history[0].firstDeployed)).toBeGreaterThanOrEqual(
        toSecond(shown(passed, "ended-at")),
      );
    });

    it("says why a suspended release is not tested on request, and tests it once it is resumed", async () => {
      const release = await install("suspended", 0);
      const run = shown(await release.verdict(1), "run");
      await kube.patch(release.object, { spec: { suspend: true } });
      await release.annotate({ "podless.dev/test-requested-at": "now" });
      expect(shown(await release.until((now) => shown(now, "notice")), "notice")).toContain("spec.suspend is true");
      expect(await release.reasons()).toContain("TestSkipped");

      await kube.patch(release.object, { spec: { suspend: false } });
      const again = await release.until((now) => shown(now, "run") !== run);
      expect(["result", "revision", "notice"].map((name) => shown(again, name))).toEqual([
        "Successful",
        "1",
        undefined,
      ]);
    });
  });

  it.each(MODES)("by %s, a trigger waits for Flux's own tests, and reports its rollback as one", async (mode) => {
    const [apps, storage] = [`apps-${mode}`, `storage-${mode}`];
    await kube.createNamespaces(apps, storage);
    const source = ref("source.toolkit.fluxcd.io/v1", "HelmRepository", `${apps}/charts`);
    await kube.apply({ ...source, spec: { url: repository.url, interval: "1h" } });
    const steps = [{ name: "smoke", helmTest: { release: "cross", namespace: apps, storageNamespace: storage } }];
    const triggers = [storage, apps].map((home) => ({ name: home, release: `${home}/cross`, spec: { steps } }));
    const lab = { namespaces: [apps], helmTest: { crossNamespaceFrom: [storage] }, verification: { triggers } };
    const serve = await startServe(kube, { mode, config: { clusters: { lab } } });
    onTestFinished(() => serve.stop());

    const object = ref(HELM_RELEASE, "HelmRelease", `${apps}/cross`);
    const release = (values: object) =>
      kube.apply({
        ...object,
        spec: {
          interval: "1h",
          storageNamespace: storage,
          chart: { spec: { chart: "demo", sourceRef: { kind: "HelmRepository", name: "charts" } } },
          test: { enable: true },
          upgrade: { remediation: { remediateLastFailure: true } },
          values,
        },
      });
    const verdictOn = (revision: number) =>
      eventually(() => {
        const verdicts = serve.events().filter((event) => event["detail-type"].startsWith("Verification"));
        return verdicts.find(({ detail }) => detail.revision === `${revision}`)?.detail.message ?? false;
      });

    for (const revision of [1, 2, 3]) {
      await release({ code: 0, revision });
      expect(await verdictOn(revision)).toBe("1 step passed");
      const tested = await kube.get(object);
      expect([tested.status.history[0].version, conditionOf(tested, "TestSuccess").status]).toEqual([revision, "True"]);
    }
    await release({ code: 1 });
    expect(await verdictOn(5)).toBe("revision 5 is a rollback to revision 3 from revision 4: 1 step passed");
    expect(await serve.refusals()).toEqual([]);

    const doctor = await runCli(["doctor", "--config", serve.configFile], {
      env: { KUBECONFIG: kube.kubeconfig.file },
    });
    expect(doctor.stdout).toMatch(new RegExp(`ok .*follows Release ${storage}/cross`));
    expect(doctor.stdout).toMatch(new RegExp(`failed .*follows Release ${apps}/cross, which is not found`));
  });
});
