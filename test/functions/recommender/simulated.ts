import { recommenderDefinition } from "../../../functions/recommender/definition.ts";
import { histogramOf } from "../../../functions/recommender/histogram.ts";
import { recommenderReconciler } from "../../../functions/recommender/reconciler.ts";
import { USAGE } from "../../../functions/recommender/records.ts";
import { runId } from "../../../shared/kinds/run.ts";
import { RECOMMENDATIONS } from "../../../shared/right-sizing/records.ts";
import { HOUR } from "../../../shared/base/time.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";
import { FakeSource } from "./fake-source.ts";
import { MI, type PodHistory } from "./history.ts";

export const START = Date.parse("2030-01-01T00:00:00Z");

/** The one pod of a Deployment, with steady use in the three hours that end an hour before the start. */
export function deployment(name: string, more: Partial<PodHistory> = {}): PodHistory {
  const times = { from: START - 4 * HOUR, to: START - HOUR };
  return {
    pod: `${name}-0`,
    owner: `ReplicaSet/${name}-5d8f7`,
    ...times,
    cpu: () => 0.02,
    memory: () => 100 * MI,
    ...more,
  };
}

/** The real engine and recommender, for the cluster prod. */
export function simulated(pods: PodHistory[], settings: object = {}, options: Partial<SimulationOptions> = {}) {
  const [source, cluster] = [new FakeSource(pods), new FakeCluster()];
  const reconciler = recommenderReconciler(
    { deployed: false, env: {}, secrets: [] },
    async (_name, _config, context) => ({
      matchers: [],
      instant: (...query) => simulation.call(context, () => source.instant(...query)),
      range: (...query) => simulation.call(context, () => source.range(...query)),
    }),
  );
  const podScaler = { prometheus: { address: "http://127.0.0.1:9" }, history: "1d", resolution: "1m", ...settings };
  const simulation: Simulation = new Simulation({
    functions: [{ definition: recommenderDefinition, reconciler }],
    config: { clusters: { prod: { podScaler } } },
    connect: connectTo(cluster),
    start: START,
    ...options,
  });
  let runs = 0;

  async function start() {
    const id = runId({
      cluster: "prod",
      namespace: "-",
      kind: "RecommendationRun",
      name: "test",
      occasion: `${++runs}`,
    });
    await simulation.start({ id, spec: {} });
    return id;
  }

  const stored = async (type: any, name: string): Promise<any> => simulation.records.get(type, { group: "prod", name });

  return {
    simulation,
    source,
    cluster,
    start,
    stored,
    /** One run, to its end. Gives its status. */
    async digest() {
      const id = await start();
      await simulation.runUntil();
      return simulation.run(id)!.status;
    },
    sizing: async (name: string) => (await stored(RECOMMENDATIONS, `shop/Deployment/${name}`))?.value.containers[0],
    async cpuSamples(name: string) {
      const { periods } = (await stored(USAGE, `shop/Deployment/${name}`)).value.containers[0];
      return histogramOf(...periods.map(({ cpu }: any) => cpu)).count;
    },
  };
}
