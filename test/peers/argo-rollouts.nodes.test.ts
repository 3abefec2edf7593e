import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { INSTANCE_LABEL } from "../../shared/kinds/analysis-run/spec.ts";
import type { Child } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { ref } from "../lab/kubernetes.ts";
import { freePort } from "../lab/ports.ts";
import { BUSYBOX, type Cluster, startCluster } from "../nodes/cluster.ts";
import { lacksPeers, peerCrds, startPeer } from "./peer.ts";
import { MODES, type Serve, startServe } from "./serve.ts";

const ARGO = "argoproj.io/v1alpha1";
const LABELLED = { labels: { [INSTANCE_LABEL]: "podless" } };
const PATIENCE = { timeoutMs: 150_000 };

const analysis = (template: string, name: string) => ({
  templates: [{ templateName: template }],
  args: [{ name: "app", value: name }],
  analysisRunMetadata: LABELLED,
});

/** "short" ends after two measurements, and "long" lasts until something ends it. */
const STRATEGIES = {
  inline: (name: string, template = "short") => ({ canary: { steps: [{ analysis: analysis(template, name) }] } }),
  background: (name: string) => ({ canary: { analysis: analysis("long", name), steps: [{ pause: {} }] } }),
  pre: (name: string, template = "short") => ({
    // While an aborted revision waits to be scaled down, Argo 1.9 promotes a retry with no analysis at all.
    blueGreen: { activeService: name, abortScaleDownDelaySeconds: 0, prePromotionAnalysis: analysis(template, name) },
  }),
  post: (name: string) => ({ blueGreen: { activeService: name, postPromotionAnalysis: analysis("short", name) } }),
  experiment: (name: string, template = "short") => {
    const args = [{ name: "app", value: name }];
    const analyses = [{ name: "check", templateName: template, args, requiredForCompletion: true }];
    const templates = [{ name: "canary", specRef: "canary" }];
    return { canary: { steps: [{ experiment: { templates, analyses, analysisRunMetadata: LABELLED } }] } };
  },
};

describe.for([
  { binary: "rollouts-controller", runsExperiments: false },
  { binary: "rollouts-controller-main", runsExperiments: true },
])("beside Argo Rollouts' $binary", ({ binary, runsExperiments }) => {
  const isMissing = lacksPeers(binary);
  const bad = new Set<string>();
  let kube: Cluster;
  let argo: Child;
  let metricsPort: number;
  let provider: Awaited<ReturnType<typeof startHttpServer>>;

  beforeAll(async () => {
    if (isMissing) return;
    provider = await startHttpServer(({ url }) => ({ json: Number(!bad.has(url.pathname.slice(1))) }));
    kube = await startCluster({ namespaces: [...MODES, "argo-rollouts"], crds: peerCrds(binary) });
    metricsPort = await freePort();
    const ports = [`--metricsPort=${metricsPort}`, `--healthzPort=${await freePort()}`];
    argo = startPeer(kube, binary, [`--kubeconfig=${kube.kubeconfig.file}`, "--leader-elect=false", ...ports]);
    await argo.printed(/Started controller/);
  }, 300_000);
  afterAll(async () => {
    if (!isMissing) await Promise.all([argo.stop(), provider.stop(), kube.stop()]);
  });

  // `describe.skipIf(...).for` would run its hooks all the same.
  describe.for(MODES)("by %s", { timeout: 600_000, skip: isMissing }, (namespace) => {
    let serve: Serve;

    beforeAll(async () => {
      const web = { url: `${provider.url}/{{args.app}}` };
      const measuring = { name: "up", interval: "2s", successCondition: "result == 1", provider: { web } };
      const containers = [{ name: "test", image: BUSYBOX, command: ["sleep", "15"] }];
      const job = { spec: { backoffLimit: 0, template: { spec: { restartPolicy: "Never", containers } } } };
      const metrics = {
        short: { ...measuring, count: 2 },
        long: { ...measuring, count: 1000 },
        job: { name: "smoke", consecutiveErrorLimit: 0, provider: { job } },
      };
      for (const [name, metric] of Object.entries(metrics)) {
        const spec = { args: [{ name: "app" }], metrics: [metric] };
        await kube.create({ ...ref(ARGO, "AnalysisTemplate", `${namespace}/${name}`), spec });
      }
      const config = { clusters: { lab: { namespaces: [namespace], egress: [provider.url], analysis: {} } } };
      serve = await startServe(kube, { mode: namespace, config });
    }, 300_000);
    afterAll(async () => {
      expect(await serve.refusals()).toEqual([]);
      await serve.stop();
    });

    /** Makes a Rollout, and once its first revision is Healthy, starts the second. */
    async function release(name: string, strategy: object) {
      const object = ref(ARGO, "Rollout", `${namespace}/${name}`);
      const app = { app: name };
      const template = (version: number) => ({
        metadata: { labels: app },
        spec: {
          terminationGracePeriodSeconds: 0,
          containers: [{ name: "app", image: BUSYBOX, command: ["sleep", `${86400 + version}`] }],
        },
      });
      const spec = { replicas: 1, selector: { matchLabels: app }, template: template(1), strategy };
      const runs = async () =>
        (await kube.list(ARGO, "AnalysisRun", namespace))
          .filter(({ spec: { args } }) => args[0].value === name)
          .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
      const rollout = {
        runs,
        status: async () => (await kube.get(object)).status,
        setStatus: (status: object) => kube.patchStatus(object, status),
        deploy: (version: number) => kube.patch(object, { spec: { template: template(version) } }),
        becomes: (phase: string) =>
          eventually(async () => {
            const { metadata, status } = await kube.get(object);
            expect([status.phase, status.observedGeneration], status.message).toEqual([
              phase,
              `${metadata.generation}`,
            ]);
          }, PATIENCE),
        measures: () =>
          eventually(async () => (await runs()).find((run) => run.status?.metricResults?.length) ?? false, PATIENCE),
        endsWith: (...phases: string[]) =>
          eventually(
            async () =>
              expect(
                (await runs()).map((run) => run.status?.phase),
                name,
              ).toEqual(phases),
            PATIENCE,
          ),
        remove: () => kube.delete(object),
      };
      if ("blueGreen" in strategy)
        await kube.create({
          ...ref("v1", "Service", `${namespace}/${name}`),
          spec: { selector: app, ports: [{ port: 80 }] },
        });
      await kube.create({ ...object, spec });
      await rollout.becomes("Healthy");
      await rollout.deploy(2);
      return rollout;
    }

    const kinds = ["inline", "background", "pre", "post", ...(runsExperiments ? ["experiment" as const] : [])] as const;

    it.concurrent.for(kinds)("promotes a good release by its %s analysis", async (kind) => {
      const rollout = await release(`good-${kind}`, STRATEGIES[kind](`good-${kind}`));
      await rollout.measures();
      if (kind === "background") await rollout.setStatus({ pauseConditions: null });
      await rollout.becomes("Healthy");
      await rollout.endsWith("Successful");
      const replicaSets = (await kube.list("apps/v1", "ReplicaSet", namespace)).filter(
        ({ metadata }) => metadata.labels.app === `good-${kind}`,
      );
      const histories = replicaSets.map(({ metadata }) => metadata.annotations["rollout.argoproj.io/revision-history"]);
      expect(new Set(histories)).toEqual(new Set([undefined]));
      await rollout.remove();
    });

    it.concurrent.for(kinds)("aborts a bad release by its %s analysis", async (kind) => {
      const name = `bad-${kind}`;
      bad.add(name);
      const rollout = await release(name, STRATEGIES[kind](name));
      await rollout.becomes("Degraded");
      await rollout.endsWith("Failed");
      const [{ metadata }] = await rollout.runs();
      await eventually(async () => {
        const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
        expect(metrics).toContain(`analysis_run_info{name="${metadata.name}",namespace="${namespace}",phase="Failed"}`);
      });
      if (kind === "inline") {
        bad.delete(name);
        await rollout.setStatus({ abort: false });
        await rollout.becomes("Healthy");
        await rollout.endsWith("Failed", "Successful");
      }
      await rollout.remove();
    });

    it.concurrent.for([
      ["a new revision", 3],
      ["a rollback", 1],
    ] as const)("ends a run as superseded on %s", async ([, version]) => {
      const rollout = await release(`to-${version}`, STRATEGIES.inline(`to-${version}`, "long"));
      const { metadata } = await rollout.measures();
      await rollout.deploy(version);
      const ending = await eventually(
        () =>
          serve.events().find((event) => event.detail.name === metadata.name && event.detail.phase !== "Running") ??
          false,
        PATIENCE,
      );
      expect(ending.detail).toMatchObject({ phase: "Inconclusive", stopCause: "superseded" });
      await rollout.remove();
    });

    it.concurrent("has Argo make a deleted run again", async () => {
      const rollout = await release("deleted", STRATEGIES.inline("deleted", "long"));
      const first = await rollout.measures();
      await eventually(async () => (await rollout.status()).canary.currentStepAnalysisRunStatus.status === "Running");
      await kube.delete(first);
      await eventually(async () => (await rollout.measures()).metadata.uid !== first.metadata.uid, PATIENCE);
      await rollout.remove();
    });

    it.concurrent("leaves its Job to Argo when the label is taken off", async () => {
      const rollout = await release("taken", STRATEGIES.inline("taken", "job"));
      await kube.patch(await rollout.measures(), { metadata: { labels: { [INSTANCE_LABEL]: null } } });
      await rollout.endsWith("Successful");
      await rollout.becomes("Healthy");
      await rollout.remove();
    });

    it.skipIf(runsExperiments).concurrent("ends a run with the Experiment that could not find it", async () => {
      const rollout = await release("lost", STRATEGIES.experiment("lost", "long"));
      await rollout.becomes("Degraded");
      await rollout.endsWith("Inconclusive");
      await rollout.remove();
    });

    it("passes no release that was aborted and retried while podless was down", async () => {
      let rollouts: Awaited<ReturnType<typeof release>>[] = [];
      await serve.restart(async () => {
        const retried = (["inline", "background", "pre"] as const).map(async (kind) => {
          bad.add(`retry-${kind}`);
          const rollout = await release(`retry-${kind}`, STRATEGIES[kind](`retry-${kind}`));
          await eventually(async () => /AnalysisRunStatus/.test(JSON.stringify(await rollout.status())), PATIENCE);
          await eventually(async () => {
            // A reconcile of the new revision that is still under way can undo an abort.
            const { status } = await rollout.setStatus({ abort: true });
            expect((await rollout.runs())[0].spec.terminate, `${kind}: ${JSON.stringify(status)}`).toBe(true);
          }, PATIENCE);
          await rollout.becomes("Degraded");
          await rollout.setStatus({ abort: false });
          await eventually(async () => !(await rollout.status()).abortedAt, PATIENCE);
          return rollout;
        });
        rollouts = await Promise.all(retried);
      });
      for (const rollout of rollouts) {
        await rollout.endsWith("Inconclusive");
        await rollout.becomes("Paused");
        const { stableRS, currentPodHash } = await rollout.status();
        expect(stableRS).not.toBe(currentPodHash);
        await rollout.remove();
      }
    });
  });
});
