import { analysisDefinition } from "../../../functions/analysis/definition.ts";
import { analysisReconciler } from "../../../functions/analysis/reconciler.ts";
import { step as analysisStep } from "../../../functions/analysis/step.ts";
import { requestedRun } from "../../../functions/api/run-endpoints.ts";
import { chaosDefinition } from "../../../functions/chaos/definition.ts";
import { chaosReconciler } from "../../../functions/chaos/reconciler.ts";
import { helmTestDefinition } from "../../../functions/helm-test/definition.ts";
import { helmTestReconciler } from "../../../functions/helm-test/reconciler.ts";
import { stageHealthDefinition } from "../../../functions/stage-health/definition.ts";
import { stageHealthReconciler } from "../../../functions/stage-health/reconciler.ts";
import { verificationDefinition } from "../../../functions/verification/definition.ts";
import { verificationReconciler } from "../../../functions/verification/reconciler.ts";
import { MINUTE, SECOND, timestamp } from "../../../shared/base/time.ts";
import type { RunId } from "../../../shared/kinds/run.ts";
import { verificationKind } from "../../../shared/kinds/verification/kind.ts";
import { ANALYSIS_TEMPLATES, APPLICATIONS, JOBS, SECRETS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { connectTo } from "../../simulation/fake-cluster.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";
import { vector } from "../analysis/world.ts";
import { guardTemplate } from "../chaos/objects.ts";
import { World } from "../chaos/world.ts";
import { storageObject } from "../helm-test/releases.ts";
import { A, afterPromotion, application, stage, syncedAt } from "../stage-health/objects.ts";
import { everyStep, jobHook, verification } from "./objects.ts";

interface Options extends Pick<SimulationOptions, "seed" | "faultRate" | "ticks" | "start"> {
  /** Keys of the cluster's configuration. */
  settings?: object;
  triggers?: object[];
}

const HOST = { deployed: false, env: {}, secrets: [] };

/** The real reconcilers of all five kinds on the virtual clock, and a cluster whose release "checkout" is good. */
export function world({ settings, triggers, ...options }: Options = {}) {
  const nodes: World = new World("prod", "karpenter", ["default"], 2, () => sim);
  const { cluster } = nodes;
  /** What the release does when it is tested and measured. */
  const release = { test: "Complete" as "Complete" | "Failed" | "hangs", errors: 0 as number | Error };
  const asked: string[] = [];

  const analysis: ReturnType<typeof analysisReconciler> = {
    ...analysisReconciler(HOST),
    step: (run, context) =>
      analysisStep(run, context, {
        environment: HOST,
        newProviderContext: (occasion) => ({
          ...occasion,
          via: "prod",
          environment: HOST,
          credentials: () => Promise.reject(new Error("no credentials")),
          http: ({ url }) =>
            sim.call(context, () => {
              const { errors } = release;
              asked.push(url);
              if (errors instanceof Error) throw errors;
              const body = url.includes(".invalid") ? { errors } : vector(errors === 0 ? "1" : "0.5");
              return { status: 200, body: JSON.stringify(body), quote: (text: string) => text };
            }),
        }),
      }),
  };
  const chaos = { dryRun: false, groups: [{ karpenter: "default", period: "1000000h" }] };
  const prod = { namespaces: ["shop"], analysis: {}, stageHealth: {}, helmTest: {}, chaos };
  const sim: Simulation = new Simulation({
    functions: [
      { definition: verificationDefinition, reconciler: verificationReconciler(HOST) },
      { definition: stageHealthDefinition, reconciler: stageHealthReconciler(HOST) },
      { definition: helmTestDefinition, reconciler: helmTestReconciler() },
      { definition: analysisDefinition, reconciler: analysis },
      { definition: chaosDefinition, reconciler: chaosReconciler(HOST) },
    ],
    config: { clusters: { prod: { ...prod, verification: { triggers: triggers as never }, ...settings } } },
    connect: connectTo(cluster),
    ...options,
  });

  cluster.observers.push(({ resource, before, after }) => {
    if (resource.kind !== "Job" || before || !after || release.test === "hangs") return;
    const status = { conditions: [{ type: release.test, status: "True", reason: "BackoffLimitExceeded" }] };
    sim.after(10 * SECOND, () => {
      if (cluster.peek(JOBS, after.metadata)?.metadata.uid === after.metadata.uid)
        cluster.edit(JOBS, after.metadata, { status });
    });
  });
  const install = (fields: object = {}) =>
    cluster.put(SECRETS, storageObject({ name: "checkout", hooks: [jobHook()], ...fields }));
  const editApplication = (status: object) =>
    cluster.edit(APPLICATIONS, { namespace: "argocd", name: "checkout" }, { status });
  const editStage = (status: object) => cluster.edit(STAGES, { namespace: "shop", name: "staging" }, { status });
  install();
  cluster.put(APPLICATIONS, application("checkout"));
  cluster.put(STAGES, { ...stage("staging", { app: "checkout" }), metadata: { namespace: "shop", name: "staging" } });
  cluster.put(ANALYSIS_TEMPLATES, errorRate());

  /** As the API would. By default it has every kind of step. */
  async function start(spec: object = {}, metadata?: object, place = "prod") {
    const run = requestedRun(sim.runtime, {
      kind: verificationKind,
      placement: { cluster: place, namespace: "-" },
      manifest: verification({ args: [{ name: "revision", value: A }], steps: everyStep(), ...spec }, metadata),
      caller: "the test",
    });
    await sim.start(run);
    return run.id;
  }

  return {
    sim,
    nodes,
    cluster,
    release,
    asked,
    install,
    editApplication,
    editStage,
    start,
    promote(freight: string, revision: string) {
      editStage({ currentPromotion: null, ...afterPromotion({ app: "checkout", freight, revision }) });
      editApplication(syncedAt(revision));
    },
    /** In the order of their steps. */
    childrenOf: (id: RunId) => {
      const order = sim.run(id)!.status.steps?.map(({ run }: any) => run) ?? [];
      const children = [...sim.store.items.values()].flatMap(({ run }) => (run.parent === id ? run : []));
      return children.sort((a, b) => order.indexOf(a.id) - order.indexOf(b.id));
    },
    /** Oldest first. */
    verifications: () => sim.runs("Verification").sort((a, b) => a.createdAt - b.createdAt),
    /** Runs until a step is under way, and a moment more. */
    async reach(id: RunId, name: string) {
      const isRunning = (step: any) => step.name === name && step.phase === "Running";
      await sim.runUntil(() => sim.run(id)!.status.steps?.some(isRunning));
      await sim.runFor(SECOND);
    },
    async finish(id: RunId | Promise<RunId> = start()) {
      const started = await id;
      await sim.runUntil();
      sim.checkInvariants();
      return sim.run(started)!.status;
    },
    /** One tick of the verification function, and what follows from it. */
    async tick(then = MINUTE) {
      sim.send("Verification", { type: "tick", scheduledTime: timestamp(sim.now()) });
      await sim.runFor(then);
    },
  };
}

/** It takes a minute. */
export function errorRate(metric: object = {}, args?: object[]) {
  const template = guardTemplate("error-rate", "http://metrics.invalid/", { count: 3, interval: "30s", ...metric });
  return { ...template, spec: { ...template.spec, args } };
}
