import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { INSTANCE_LABEL } from "../../shared/kinds/analysis-run/spec.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { ANALYSIS_RUNS, ANALYSIS_TEMPLATES } from "../../shared/kubernetes/resources.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { standInCrd, upstream } from "../lab/upstream.ts";
import { startCluster, type Cluster } from "../nodes/cluster.ts";
import { applicationOf, ARGO_CD_CRDS, deploymentOf, startArgoCD } from "./argo-cd.ts";
import { startGitServer, type GitServer } from "./git-server.ts";
import { startKargo } from "./kargo.ts";
import { lacksPeers, peerCrds } from "./peer.ts";
import { startServe, type Serve } from "./serve.ts";

const apiVersion = "kargo.akuity.io/v1alpha1";
const ANALYSIS_CRDS = [
  upstream("argo-rollouts/crds/analysis-run-crd.yaml", standInCrd({ ...ANALYSIS_RUNS, status: false })),
  upstream("argo-rollouts/crds/analysis-template-crd.yaml", standInCrd({ ...ANALYSIS_TEMPLATES, status: false })),
];

describe.skipIf(lacksPeers("kargo"))("beside Kargo", () => {
  let kube: Cluster;
  let git: GitServer;
  let argo: Awaited<ReturnType<typeof startArgoCD>>;
  let metrics: HttpServer;
  let errors = 0;

  beforeAll(async () => {
    const crds = [...peerCrds("kargo"), ...ARGO_CD_CRDS, ...ANALYSIS_CRDS];
    [kube, git, metrics] = await Promise.all([
      startCluster({ namespaces: ["shop", "argocd", "kargo"], crds }),
      startGitServer(),
      startHttpServer(() => ({ json: { errors } })),
    ]);
    argo = await startArgoCD(kube);
    const provider = { web: { url: metrics.url, jsonPath: "{$.errors}" } };
    await kube.apply([
      {
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: "shop", labels: { "kargo.akuity.io/project": "true" } },
      },
      { apiVersion, kind: "Project", metadata: { name: "shop" } },
      {
        apiVersion: ANALYSIS_TEMPLATES.apiVersion,
        kind: "AnalysisTemplate",
        metadata: { name: "errors", namespace: "shop" },
        spec: { metrics: [{ name: "errors", count: 2, interval: "1s", successCondition: "result == 0", provider }] },
      },
    ]);
  });
  afterAll(() => Promise.all([argo.stop(), git.stop(), metrics.stop(), kube.stop()]));

  /** A Warehouse, and a Stage that copies each commit to a branch of its own, which an Application deploys. */
  async function pipeline(name: string, labels: object) {
    const repository = await git.repository(name);
    const { url: repoURL } = repository;
    const branch = `stage/${name}`;
    await repository.commit({ "deploy/workload.json": deploymentOf(name, "0") });
    await repository.git("branch", branch);

    const application = applicationOf(name, { repoURL, targetRevision: branch });
    const annotations = { "kargo.akuity.io/authorized-stage": `shop:${name}` };
    const checkout = [
      { commit: `\${{ commitFrom("${repoURL}").ID }}`, path: "./source" },
      { branch, path: "./out" },
    ];
    const steps = [
      { uses: "git-clone", config: { repoURL, checkout } },
      { uses: "copy", config: { inPath: "./source/deploy", outPath: "./out/deploy" } },
      { uses: "git-commit", config: { path: "./out", message: "Render" } },
      { uses: "git-push", as: "push", config: { path: "./out" } },
      {
        uses: "argocd-update",
        config: { apps: [{ name, sources: [{ repoURL, desiredRevision: "${{ outputs.push.commit }}" }] }] },
      },
    ];
    const metadata = { name, namespace: "shop" };
    const subscriptions = [{ git: { repoURL, branch: "main" } }];
    const warehouse = { apiVersion, kind: "Warehouse", metadata, spec: { subscriptions } };
    const stage = {
      apiVersion,
      kind: "Stage",
      metadata: { ...metadata, labels: { "podless.dev/enabled": "true" } },
      spec: {
        requestedFreight: [{ origin: { kind: "Warehouse", name }, sources: { direct: true } }],
        promotionTemplate: { spec: { steps } },
        verification: { analysisTemplates: [{ name: "errors" }], analysisRunMetadata: { labels } },
      },
    };
    await kube.apply([{ ...application, metadata: { ...application.metadata, annotations } }, warehouse, stage]);
    return { repository, application, warehouse, stage };
  }

  describe.each([
    { mode: "watch", by: "a label", labels: { [INSTANCE_LABEL]: "podless" }, settings: {} },
    { mode: "resync", by: "a label", labels: { [INSTANCE_LABEL]: "podless" }, settings: {} },
    { mode: "resync", by: "its instance id", labels: {}, settings: { ROLLOUTS_CONTROLLER_INSTANCE_ID: "podless" } },
  ] as const)("which hands over by $by, with $mode", ({ mode, labels, settings }) => {
    const name = `${mode}-${Object.keys(labels).length}`;
    let kargo: Awaited<ReturnType<typeof startKargo>>;
    let serve: Serve;
    let made: Awaited<ReturnType<typeof pipeline>>;

    beforeAll(async () => {
      const health = { stage: name, revision: "{{args.revision}}" };
      const spec = { args: [{ name: "revision" }], steps: [{ name: "synced", health }] };
      const verification = { triggers: [{ name, stage: `shop/${name}`, spec }] };
      const lab = { namespaces: ["shop"], egress: [metrics.url], analysis: {}, stageHealth: {}, verification };
      [kargo, serve] = await Promise.all([
        startKargo(kube, settings),
        startServe(kube, { mode, config: { clusters: { lab } } }),
      ]);
      made = await pipeline(name, labels);
    });
    afterAll(async () => {
      const refusals = await serve.refusals();
      await Promise.all([serve.stop(), kargo.stop()]);
      expect(refusals).toEqual([]);
    });

    beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(kargo.controller.output.stderr.slice(-2000))));

    const stageMatches = (expected: object) =>
      kargo.controller.until(async () => expect(await kube.get(made.stage)).toMatchObject(expected));
    const bothSay = (health: string) =>
      stageMatches({
        metadata: { annotations: { "podless.dev/health": health } },
        status: { health: { status: health } },
      });

    async function promote(workload: object) {
      const commit = await made.repository.commit({ "deploy/workload.json": workload });
      await kube.patch(made.warehouse, { metadata: { annotations: { "kargo.akuity.io/refresh": commit } } });
      const { metadata } = await kargo.controller.until(async () => {
        const all = await kube.list(apiVersion, "Freight", "shop");
        return all.find(({ commits }: any) => commits[0].id === commit) ?? false;
      });
      const freight: string = metadata.name;
      await kube.create({
        apiVersion,
        kind: "Promotion",
        metadata: { generateName: name, namespace: "shop" },
        spec: { stage: name, freight, ...made.stage.spec.promotionTemplate.spec },
      });
      await stageMatches({ status: { lastPromotion: { freight: { name: freight }, status: { phase: "Succeeded" } } } });
      return { commit, freight };
    }

    /** How Kargo ends its verification of the Stage's Freight, beside podless's run for it. */
    async function verified() {
      const { phase, message, analysisRun } = await kargo.controller.until(async () => {
        const [verification] = (await kube.get(made.stage)).status.freightHistory[0].verificationHistory;
        return isVerdict(verification.phase) ? verification : false;
      });
      const [run] = await serve.runs(`kind=AnalysisRun&name=${analysisRun.name}`);
      expect(run, `${phase}: ${message}`).toBeDefined();
      return { kargo: phase, podless: run.status.phase };
    }

    const isVerifiedIn = async (freight: string) => {
      const { status } = await kube.get({
        apiVersion,
        kind: "Freight",
        metadata: { name: freight, namespace: "shop" },
      });
      return name in (status?.verifiedIn ?? {});
    };

    it("good Freight is verified, and both find the Stage Healthy, as does a trigger on it", async () => {
      errors = 0;
      const { commit, freight } = await promote(deploymentOf(name, "1"));
      expect(await verified()).toEqual({ kargo: "Successful", podless: "Successful" });
      await kargo.controller.until(() => isVerifiedIn(freight));
      await bothSay("Healthy");
      expect((await kube.get(made.application)).status.sync.revision).not.toBe(commit);
      await kargo.controller.until(() =>
        serve
          .events()
          .some((event) => event["detail-type"] === "Verification Successful" && event.detail.revision === commit),
      );
    });

    it("Freight that has errors is not verified", async () => {
      errors = 7;
      const { freight } = await promote(deploymentOf(name, "2"));
      expect(await verified()).toEqual({ kargo: "Failed", podless: "Failed" });
      expect(await isVerifiedIn(freight)).toBe(false);
    });

    it("Freight that never starts is Progressing for both, and podless never has it Healthy", async () => {
      const { freight } = await promote(deploymentOf(name, "3", { broken: true }));
      await bothSay("Progressing");
      const healthy = serve.events().filter((event) => event["detail-type"] === "StageHealth Healthy");
      const names = healthy.flatMap(({ detail }) => detail.data.freight.names);
      expect(names).not.toEqual([]);
      expect(names).not.toContain(freight);
    });
  });
});
