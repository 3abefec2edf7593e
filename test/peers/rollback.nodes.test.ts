import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { helm } from "../functions/helm-test/lab.ts";
import type { Child } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { ref } from "../lab/kubernetes.ts";
import { freePort } from "../lab/ports.ts";
import { testPod, writeChart } from "../nodes/chart.ts";
import { BUSYBOX, startCluster, type Cluster } from "../nodes/cluster.ts";
import { gateOf, PATIENCE, verdictOf, workloadOf } from "../nodes/rollouts.ts";
import { applicationOf, ARGO_CD_CRDS, startArgoCD } from "./argo-cd.ts";
import { startFlux } from "./flux.ts";
import { startGitServer, type GitServer } from "./git-server.ts";
import { lacksPeers, peerCrds, startPeer } from "./peer.ts";
import { startServe, type Serve } from "./serve.ts";

/** The kubelet refuses this at once, where a crash loop takes most of a minute. */
const BAD_IMAGE = "NotAnImage!";
const FLUX = ["helm-controller", "source-controller"];
const [lacksFlux, lacksRollouts] = [lacksPeers(...FLUX), lacksPeers("rollouts-controller")];

const tested = {
  name: "tested",
  release: "shop/tested",
  spec: {
    steps: [{ name: "smoke", helmTest: { release: "tested" } }],
    onFailure: { rollback: { workload: "release/tested", suspend: true } },
  },
};
const triggers = [gateOf("usual"), gateOf("suspends", { rollback: { suspend: true } }), tested];
const rollback = { dryRun: false, maxPerHour: 100 };

let kube: Cluster;
let serve: Serve;

beforeAll(async () => {
  const crds = [
    ...ARGO_CD_CRDS,
    ...peerCrds(...(lacksFlux ? [] : FLUX), ...(lacksRollouts ? [] : ["rollouts-controller"])),
  ];
  kube = await startCluster({ namespaces: ["shop", "argocd", "flux-system", "argo-rollouts"], crds });
  const workloadHealth = { crossNamespaceFrom: ["flux-system"] };
  const lab = {
    namespaces: ["shop"],
    stageHealth: {},
    helmTest: {},
    workloadHealth,
    rollback,
    verification: { triggers },
  };
  serve = await startServe(kube, { config: { clusters: { lab } } });
});
afterAll(async () => {
  const refusals = await serve.refusals();
  await serve.stop().finally(() => kube.stop());
  expect(refusals).toEqual([]);
});

const imageOf = async (name: string) =>
  (await kube.get(ref("apps/v1", "Deployment", `shop/${name}`))).spec.template.spec.containers[0].image;

describe("beside Argo CD", () => {
  let git: GitServer;
  let argo: Awaited<ReturnType<typeof startArgoCD>>;
  beforeAll(async () => void ([git, argo] = await Promise.all([startGitServer(), startArgoCD(kube)])));
  afterAll(() => Promise.all([argo.stop(), git.stop()]));

  /** A good commit and then a bad one, and the verdict on that. */
  async function badRelease(name: string, gate: string, automated?: object) {
    const repository = await git.repository(name);
    const commit = (image: string) =>
      repository.commit({ "deploy/workload.json": workloadOf(name, { gate, container: { image } }) });
    const good = await commit(BUSYBOX);
    const app = await kube.apply(applicationOf(name, { repoURL: repository.url }, { automated }));
    const refresh = async () => {
      await kube.patch(app, { metadata: { annotations: { "argocd.argoproj.io/refresh": "normal" } } });
      await eventually(
        async () => (await kube.get(app)).metadata.annotations?.["argocd.argoproj.io/refresh"] === undefined,
      );
    };
    const deploy = (revision: string) =>
      automated ? refresh() : kube.patch(app, { operation: { sync: { revision } } });
    await deploy(good);
    await verdictOf(serve, name, 1);
    const bad = await commit(BAD_IMAGE);
    await deploy(bad);
    return { app, good, bad, refresh, repository, verdict: await verdictOf(serve, name, 2) };
  }

  it.concurrent("a Deployment goes back through its Application's history", async ({ expect }) => {
    const { app, good, bad, verdict } = await badRelease("manual", "usual");
    expect(verdict.rollback, verdict.rollback.message).toMatchObject({
      outcome: "RolledBack",
      workload: "app/manual",
      from: bad,
      to: good,
    });
    expect(verdict.rollback.message).toMatch(/and is healthy$/);
    expect((await kube.get(app)).status.history.map(({ revision }: any) => revision)).toEqual([good, bad, good]);
    expect(await imageOf("manual")).toBe(BUSYBOX);
  });

  it.concurrent("with automated sync it is refused, and the event says what to revert", async ({ expect }) => {
    const { good, bad, verdict, repository } = await badRelease("automated", "usual", { selfHeal: true });
    const revert = { repository: repository.url, path: "deploy", commit: bad, goodCommit: good };
    expect(verdict.rollback, verdict.rollback.message).toMatchObject({ outcome: "Refused", revert });
    expect(await imageOf("automated")).toBe(BAD_IMAGE);
  });

  it.concurrent(
    "with suspend it holds against selfHeal, until the message's command resumes it",
    async ({ expect }) => {
      const { app, verdict, refresh } = await badRelease("suspended", "suspends", { selfHeal: true, prune: true });
      expect(verdict.rollback, verdict.rollback.message).toMatchObject({ outcome: "RolledBack" });
      await refresh();
      const { operation, status } = await kube.get(app);
      expect([operation, status.sync.status, await imageOf("suspended")]).toEqual([undefined, "OutOfSync", BUSYBOX]);

      const [, ...words] = verdict.rollback.resume.replaceAll("'", "").split(" ");
      expect((await kube.kubectl(words)).code).toBe(0);
      expect((await verdictOf(serve, "suspended", 4)).phase).toBe("Failed");
    },
  );
});

describe.skipIf(lacksFlux)("beside Flux", () => {
  let repository: HttpServer;
  let controllers: Child[];

  beforeAll(async () => {
    const charts = scratchFolder("charts");
    const deployment = workloadOf("{{ .Release.Name }}", {
      gate: "{{ .Values.gate }}",
      container: { image: "{{ .Values.image }}" },
    });
    const chart = writeChart(JSON.stringify(deployment), testPod(`command: [sh, -c, "exit {{ .Values.code }}"]`));
    await helm(kube, ["package", chart, "-d", charts]);
    await helm(kube, ["repo", "index", charts]);
    repository = await startHttpServer(({ url }) => ({ body: readFileSync(join(charts, url.pathname)) }));
    controllers = await startFlux(kube);
    for (const namespace of ["shop", "flux-system"])
      await kube.apply({
        ...ref("source.toolkit.fluxcd.io/v1", "HelmRepository", `${namespace}/charts`),
        spec: { url: repository.url, interval: "1h" },
      });
  });
  afterAll(() => Promise.all([repository.stop(), ...controllers.map((each) => each.stop())]));

  async function badRelease(name: string, gate: string, bad: object, { namespace = "shop", ...spec }: any = {}) {
    const object = ref("helm.toolkit.fluxcd.io/v2", "HelmRelease", `${namespace}/${name}`);
    const good = { gate, image: BUSYBOX, code: 0 };
    const chart = { spec: { chart: "demo", sourceRef: { kind: "HelmRepository", name: "charts" } } };
    await kube.create({
      ...object,
      spec: { interval: "1h", chart, values: good, driftDetection: { mode: "enabled" }, ...spec },
    });
    expect((await verdictOf(serve, name, 1)).phase).toBe("Successful");
    const healthy = await serve.cli("health", `hr/${name}`, "-n", namespace, "--revision", "1.0.0", "--wait");
    if (namespace === "shop")
      expect([healthy.code, healthy.stdout]).toEqual([0, expect.stringContaining("has rolled out revision 1")]);
    await kube.patch(object, { spec: { values: bad } });
    return { object, good, verdict: await verdictOf(serve, name, 2) };
  }

  const history = async (name: string, namespace = "shop") =>
    JSON.parse(await helm(kube, ["history", name, "-n", namespace, "-o", "json"])).map(({ status }: any) => status);

  it.concurrent("a Deployment's release is not rolled back without suspend", async ({ expect }) => {
    const { verdict } = await badRelease("kept", "usual", { image: BAD_IMAGE }, { upgrade: { disableWait: true } });
    const revert = { controller: "HelmRelease shop/kept", images: [BAD_IMAGE], goodImages: [BUSYBOX] };
    expect(verdict.rollback, verdict.rollback.message).toMatchObject({ outcome: "Refused", revert });
    expect(await history("kept")).toEqual(["superseded", "deployed"]);
  });

  it.concurrent(
    "with suspend it waits for Flux's upgrade to fail, holds, and Flux deploys the mended spec",
    async ({ expect }) => {
      const elsewhere = {
        namespace: "flux-system",
        targetNamespace: "shop",
        releaseName: "held",
        upgrade: { timeout: "20s" },
      };
      const { object, good, verdict } = await badRelease("held", "suspends", { image: BAD_IMAGE }, elsewhere);
      const resume = "flux resume helmrelease held -n flux-system";
      expect(verdict.rollback, verdict.rollback.message).toMatchObject({
        outcome: "RolledBack",
        workload: "release/held",
        from: "2",
        to: "1",
        resume,
      });
      expect([await history("held", "flux-system"), await imageOf("held")]).toEqual([
        ["superseded", "failed", "deployed"],
        BUSYBOX,
      ]);

      await kube.patch(object, { spec: { suspend: false, upgrade: { timeout: "4m" }, values: { ...good, code: 5 } } });
      await eventually(
        async () =>
          expect((await kube.get(object)).status.history[0]).toMatchObject({ version: 4, status: "deployed" }),
        PATIENCE,
      );
    },
  );

  it.concurrent("a release whose test fails gets the remediation that Flux would have given it", async ({ expect }) => {
    const { object, verdict } = await badRelease("tested", "none", { code: 1 });
    expect(verdict.rollback, verdict.rollback.message).toMatchObject({ outcome: "RolledBack", from: "2", to: "1" });
    expect([(await kube.get(object)).spec.suspend, await history("tested")]).toEqual([
      true,
      ["superseded", "superseded", "deployed"],
    ]);
  });
});

describe.skipIf(lacksRollouts)("beside Argo Rollouts", () => {
  it("a canary that cannot start is aborted, and one that is promoted is Healthy", async ({ onTestFinished }) => {
    const ports = [`--metricsPort=${await freePort()}`, `--healthzPort=${await freePort()}`];
    const argo = startPeer(kube, "rollouts-controller", [
      `--kubeconfig=${kube.kubeconfig.file}`,
      "--leader-elect=false",
      ...ports,
    ]);
    onTestFinished(async () => {
      await argo.stop();
    });
    const spec = { replicas: 2, strategy: { canary: { steps: [{ setWeight: 50 }, { pause: { duration: 5 } }] } } };
    const rollout = (version: string, image = BUSYBOX) =>
      workloadOf("canary", { kind: "Rollout", version, container: { image }, spec });
    for (const version of [1, 2]) {
      await kube.apply(rollout(`${version}`));
      expect((await verdictOf(serve, "canary", version)).phase).toBe("Successful");
      expect((await kube.get(rollout("1"))).status.phase).toBe("Healthy");
    }
    await kube.apply(rollout("3", BAD_IMAGE));
    const verdict = await verdictOf(serve, "canary", 3);
    expect(verdict.rollback, verdict.rollback.message).toMatchObject({ outcome: "RolledBack", from: "3", to: "2" });
    expect((await kube.get(rollout("1"))).status).toMatchObject({ abort: true, availableReplicas: 2 });
  });
});
