import { analysisDefinition } from "../../../functions/analysis/definition.ts";
import { connectChaosCluster } from "../../../functions/chaos/context.ts";
import { chaosDefinition } from "../../../functions/chaos/definition.ts";
import { fetchPlan } from "../../../functions/chaos/plan.ts";
import { chaosReconciler } from "../../../functions/chaos/reconciler.ts";
import { SECOND, timestamp } from "../../../shared/base/time.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";
import { contextFor } from "../../../shared/engine/context.ts";
import type { Reconciler } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import type { FaultName } from "../../../shared/kinds/drill/status.ts";
import { keyOf, runId, stoppedStatus, type Run, type RunId } from "../../../shared/kinds/run.ts";
import { NEVER } from "../../shared/kubernetes/local.ts";
import { connectTo } from "../../simulation/fake-cluster.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";
import { groupEntry } from "./objects.ts";
import { World } from "./world.ts";

export interface Scenario extends Pick<SimulationOptions, "seed" | "faultRate" | "ticks" | "start"> {
  kind?: PoolKind;
  clusters?: string[];
  groups?: string[];
  size?: number;
  period?: string;
  /** Each group is a pool, or else the pods of "web" or the zone of its name. */
  fault?: FaultName;
  /** More keys of each group. */
  entry?: object;
  maxDrills?: number;
  /** Keys of each cluster's `chaos`. */
  chaos?: object;
}

/** The real reconciler on the virtual clock. A guard takes four seconds, and then finds its world's `health`. */
export function simulate({
  kind = "karpenter",
  clusters = ["prod"],
  groups = ["a", "b"],
  size = 2,
  period,
  fault = "drain",
  entry,
  maxDrills = 1,
  chaos,
  ...options
}: Scenario = {}) {
  const worlds: World[] = clusters.map((name) => new World(name, kind, groups, size, () => sim));
  for (const each of worlds) each.fault = fault;
  const entryOf = (name: string) => {
    const target = { pods: { name, pods: "shop/deploy/web" }, zone: { zone: name } }[fault as string];
    return { ...(target ?? { ...groupEntry(kind, name), fault }), period, ...entry };
  };
  const worldOf = (name: string) => worlds[clusters.indexOf(name)]!;
  const guard: Reconciler<any, any> = {
    kind: analysisRunKind,
    async step(run, { now }) {
      if (run.stop) return { status: stoppedStatus(run.stop) };
      const due = run.createdAt + 4 * SECOND;
      if (now() < due) return { status: { phase: "Running" }, wakeAt: due };
      const { health, guardErrors } = worldOf(keyOf(run.id).cluster);
      return { status: { phase: health, message: "as measured", metricResults: [{ error: guardErrors }] } };
    },
  };
  const reconciler = chaosReconciler({ deployed: true, env: {}, secrets: [] }, (name, context) =>
    worldOf(name).aws((effect) => sim.call(context, effect)),
  );
  const settings = (name: string) => ({
    eks: { name },
    analysis: {},
    chaos: { dryRun: false, groups: groups.map(entryOf), ...chaos },
  });
  const sim: Simulation = new Simulation({
    functions: [
      { definition: chaosDefinition, reconciler },
      { definition: analysisDefinition, reconciler: guard },
    ],
    config: { chaos: { maxDrills }, clusters: Object.fromEntries(clusters.map((name) => [name, settings(name)])) },
    connect: connectTo(...worlds.map(({ cluster }) => cluster)),
    ...options,
  });

  let started = 0;
  const world = worlds[0]!;
  const statusOf = (id: RunId) => sim.run(id)!.status;
  async function start(group = "a", cluster = "prod", spec: object = {}) {
    const id = runId({ cluster, namespace: "-", kind: "Drill", name: group, occasion: String(++started) });
    await sim.start({ id, spec: { group, ...spec } });
    return id;
  }

  return {
    sim,
    world,
    worlds,
    cluster: world.cluster,
    start,
    statusOf,
    tick: (at = sim.now()) => sim.send("Drill", { type: "tick", scheduledTime: timestamp(at) }),
    /** Starts a drill, and runs until it has reached a stage. */
    async reach(stage: string, group?: string) {
      const id = await start(group);
      await sim.runUntil(() => statusOf(id).progress?.stage === stage);
      return id;
    },
    /** Runs a drill to its end, and gives its status. */
    async finish(given?: RunId) {
      const id = given ?? (await start());
      await sim.runUntil();
      sim.checkInvariants();
      return statusOf(id);
    },
    /** Takes a step of the run as it once was, and throws the result away. */
    replay: (run: Run<any, any>) => reconciler.step(run, contextFor(sim.runtime, "prod", NEVER)),
    async target(aws = world.aws(async (effect) => effect())) {
      return connectChaosCluster("prod", contextFor(sim.runtime, "prod", NEVER), () => aws);
    },
    async plan(aws?: ReturnType<World["aws"]>) {
      return fetchPlan(await this.target(aws));
    },
  };
}
