import { stageHealthDefinition } from "../../../functions/stage-health/definition.ts";
import { stageHealthReconciler } from "../../../functions/stage-health/reconciler.ts";
import { SECOND, timestamp } from "../../../shared/base/time.ts";
import { isVerdict, runId } from "../../../shared/kinds/run.ts";
import { stageHealthKind } from "../../../shared/kinds/stage-health/kind.ts";
import { APPLICATIONS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";

interface Options extends Partial<SimulationOptions> {
  argoCD?: { cluster?: string; refresh?: boolean };
  /** Whether the clusters announce their changes. */
  feed?: boolean;
}

/** The deployed function, with Stages in `prod` and Applications there or in `hub`. */
export function world({ argoCD, feed = true, ...options }: Options = {}) {
  const [prod, hub] = [new FakeCluster("prod"), new FakeCluster("hub")];
  const argo = argoCD?.cluster ? hub : prod;
  const reconciler = stageHealthReconciler({ deployed: true, env: {}, secrets: [] });
  const sim = new Simulation({
    functions: [{ definition: stageHealthDefinition, reconciler }],
    config: { clusters: { prod: { namespaces: ["shop", "billing"], stageHealth: { argoCD } }, hub: {} } },
    connect: connectTo(prod, hub),
    ...options,
  });
  for (const cluster of feed ? [prod, hub] : []) {
    cluster.observers.push(({ resource: { apiVersion, kind }, before, after }) => {
      const { namespace, name } = (after ?? before)!.metadata;
      sim.send("StageHealth", {
        type: "changed",
        cluster: cluster.name,
        object: { apiVersion, kind, namespace, name },
      });
    });
  }
  let requests = 0;

  return {
    sim,
    prod,
    argo,
    put: (...objects: any[]) =>
      objects.forEach((each) => (each.kind === "Stage" ? prod.put(STAGES, each) : argo.put(APPLICATIONS, each))),
    editApplication: (status: object, name = "web") =>
      argo.edit(APPLICATIONS, { namespace: "argocd", name }, { status }),
    editStage: (patch: object, name = "test") => prod.edit(STAGES, { namespace: "shop", name }, patch),
    annotations: (name = "test") => prod.peek(STAGES, { namespace: "shop", name }).metadata.annotations,
    followers: () => sim.runs("StageHealth").filter(({ spec, status }) => spec.follow && !isVerdict(status.phase)),
    eventTypes: () => sim.events.map(({ detailType }) => detailType.replace("StageHealth ", "")),
    moment: () => sim.runFor(SECOND),
    tick: async () => {
      sim.send("StageHealth", { type: "tick", scheduledTime: timestamp(sim.now()) });
      await sim.runFor(50 * SECOND);
    },
    /** Starts a run as the API would, and gives a way to read its status. */
    request: async (spec: object, namespace = "shop") => {
      const id = runId({ cluster: "prod", namespace, kind: "StageHealth", name: "asked", occasion: `${++requests}` });
      await sim.start({ id, ...stageHealthKind.accept!(spec) });
      await sim.runFor(SECOND);
      return Object.assign(() => sim.run(id)!.status, { id });
    },
  };
}
