import { analysisDefinition } from "../../../functions/analysis/definition.ts";
import { analysisReconciler } from "../../../functions/analysis/reconciler.ts";
import { step as analysisStep } from "../../../functions/analysis/step.ts";
import { requestedRun } from "../../../functions/api/run-endpoints.ts";
import { RECONCILERS } from "../../../functions/registry.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { kindNamed } from "../../../shared/kinds/kinds.ts";
import { DEPLOYMENTS } from "../../../shared/kubernetes/resources.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";
import { deploymentOf } from "../workload-health/objects.ts";
import { applyDeployment, imageOf, playArgoCD, playDeployments, playHelm } from "./played.ts";

const HOST = { deployed: true, env: {}, secrets: [] };
export const WEB = { namespace: "shop", name: "web" };
export const LABELS = { labels: { "podless.dev/enabled": "true" } };

export const triggerOf = (
  steps: object[] = [{ name: "rolled-out", health: { workload: "{{args.workload}}" }, timeout: "2m" }],
  rollback = {},
) => ({
  name: "every-service",
  workloads: { selector: LABELS.labels, types: ["deployment"] },
  spec: { steps, onFailure: { rollback: { workload: "{{args.workload}}", ...rollback } } },
});

const LOADED = await Promise.all(
  (["Verification", "WorkloadHealth", "Rollback", "StageHealth", "HelmTest"] as const).map(async (kind) => ({
    definition: RECONCILERS[kind].definition,
    reconciler: await RECONCILERS[kind].load(HOST),
  })),
);

interface Options extends Pick<SimulationOptions, "seed" | "faultRate" | "ticks" | "start"> {
  /** What deploys the Deployment "web". */
  by?: "kubectl" | "helm" | "argo";
  /** Keys of the cluster's configuration. */
  settings?: object;
  triggers?: object[];
  applicationSpec?: object;
}

/** The real reconcilers on the virtual clock, with rollback on, and a change feed for Deployments. */
export function world({
  by = "kubectl",
  settings,
  triggers = [triggerOf()],
  applicationSpec,
  ...options
}: Options = {}) {
  const cluster: FakeCluster = new FakeCluster("prod", { now: () => sim.now() });
  /** The body that every metric's provider answers with. */
  const provider = { body: {} as object };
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
          http: () =>
            sim.call(context, () => ({
              status: 200,
              body: JSON.stringify(provider.body),
              quote: (text: string) => text,
            })),
        }),
      }),
  };
  const prod = { namespaces: ["shop"], analysis: {}, stageHealth: {}, rollback: { dryRun: false, maxPerHour: 100 } };
  const installation = {
    functions: [...LOADED, { definition: analysisDefinition, reconciler: analysis }],
    config: { clusters: { prod: { ...prod, verification: { triggers: triggers as never }, ...settings } } },
    connect: connectTo(cluster),
    ...options,
  };
  const sim: Simulation = new Simulation(installation);
  const sims = [sim];
  playDeployments(cluster, sim);
  cluster.observers.push(({ resource, before, after }: any) => {
    if (resource.kind !== "Deployment" || before?.status?.observedGeneration === after?.status?.observedGeneration)
      return;
    const object = {
      apiVersion: "apps/v1",
      kind: "Deployment",
      namespace: "shop",
      name: (after ?? before).metadata.name,
    };
    for (const each of sims) each.send("Verification", { type: "changed", cluster: "prod", object });
  });
  const helm = playHelm(cluster);
  const sync = by === "argo" ? playArgoCD(cluster, sim, "web", LABELS, applicationSpec) : undefined;

  /** Says whether it was let deploy. */
  function deploy(image: string, metadata: object = {}) {
    const deployment = deploymentOf("web", image, { ...LABELS, ...metadata });
    if (by === "kubectl") applyDeployment(cluster, deployment);
    return by === "helm" ? helm(deployment) : (sync?.(image) ?? true);
  }
  const verifications = () =>
    sims.flatMap((each) => each.runs("Verification")).sort((a, b) => a.createdAt - b.createdAt);
  /** Twice, since a rollback's own rollout may begin only after its run has ended. */
  async function settle() {
    for (let round = 0; round < 2; round++) await sim.runFor(5 * SECOND).then(() => sim.runUntil());
  }

  return {
    sim,
    sims,
    cluster,
    provider,
    helm,
    deploy,
    settle,
    verifications,
    image: (name = "web") => imageOf(cluster.peek(DEPLOYMENTS, { namespace: "shop", name })),
    addInstallation: () => sims.push(new Simulation({ ...installation, seed: (options.seed ?? 0) + 1e6, beside: sim })),
    /** Deploys each image in turn and lets all that follows end. Gives the status of the last one's Verification. */
    async release(...images: string[]) {
      for (const image of images) {
        deploy(image);
        await settle();
      }
      return verifications().findLast(({ spec }) => spec.trigger?.args.image === images.at(-1))?.status;
    },
    /** Starts a run as the API would, and gives a wait for its status. */
    async request(kind: string, spec: object) {
      const placement = { cluster: "prod", namespace: kind === "Verification" ? "-" : "shop" };
      const manifest = { apiVersion: "podless.dev/v1alpha1", kind, metadata: { name: "web" }, spec };
      const run = requestedRun(sim.runtime, { kind: kindNamed(kind)!, placement, manifest, caller: "the test" });
      await sim.start(run);
      return async () => {
        await sim.runUntil(() => isVerdict(sim.run(run.id)!.status.phase));
        return sim.run(run.id)!.status;
      };
    },
  };
}
