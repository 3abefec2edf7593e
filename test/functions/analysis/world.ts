import { analysisDefinition } from "../../../functions/analysis/definition.ts";
import type { ProviderContextFactory } from "../../../functions/analysis/providers/context.ts";
import { analysisReconciler } from "../../../functions/analysis/reconciler.ts";
import { step } from "../../../functions/analysis/step.ts";
import type { HttpRequest } from "../../../shared/egress/http.ts";
import type { Context, FileSecret } from "../../../shared/engine/reconciler.ts";
import { INSTANCE_LABEL, parseRunSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { runId } from "../../../shared/kinds/run.ts";
import { ANALYSIS_RUNS } from "../../../shared/kubernetes/resources.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";

interface WorldOptions extends Partial<SimulationOptions> {
  /** The JSON that a request gets, or an Error to throw. */
  answer?: (request: HttpRequest & { metric: string; via?: string }) => unknown;
  /** How long the provider of each metric takes to answer. */
  delays?: Record<string, number>;
  secrets?: FileSecret[];
  /** Whether changes to AnalysisRun objects are announced, as a watch would. */
  feed?: boolean;
  /** Another installation's cluster, to share it. */
  cluster?: FakeCluster;
}

/** The real engine, reconciler and providers on a virtual clock. Only the network and the cluster are stand-ins. */
export function world({
  answer = () => 1,
  delays = {},
  secrets = [],
  feed = false,
  cluster: shared,
  ...options
}: WorldOptions = {}) {
  const environment = { deployed: false, env: {}, secrets };
  const cluster: FakeCluster = shared ?? new FakeCluster("prod", { now: () => sim.now() });
  const asked: { metric: string; at: number }[] = [];

  const providerContextIn =
    (context: Context): ProviderContextFactory =>
    ({ secrets: _secrets, via = "prod", ...occasion }) => ({
      ...occasion,
      via,
      environment,
      credentials: () => Promise.reject(new Error("no credentials")),
      http: (request) =>
        sim.call(
          context,
          () => {
            asked.push({ metric: occasion.metric.name, at: sim.now() });
            const reply = answer({ ...request, metric: occasion.metric.name, via });
            if (reply instanceof Error) throw reply;
            return {
              status: 200,
              body: reply === undefined ? "" : JSON.stringify(reply),
              quote: (text: string) => text,
            };
          },
          { takes: delays[occasion.metric.name] },
        ),
    });

  const sleep = (wait: number) => new Promise<void>((resolve) => sim.after(wait, resolve));
  const reconciler: ReturnType<typeof analysisReconciler> = {
    ...analysisReconciler(environment),
    step: (run, context) => step(run, context, { environment, newProviderContext: providerContextIn(context), sleep }),
  };
  const sim: Simulation = new Simulation({
    functions: [{ definition: analysisDefinition, reconciler }],
    config: { clusters: { prod: { namespaces: ["shop"], analysis: {} } } },
    connect: connectTo(cluster),
    ...options,
  });
  if (feed) {
    cluster.observers.push(({ resource, before, after = before }) => {
      if (resource.kind !== "AnalysisRun" || !after) return;
      const { namespace, name } = after.metadata;
      const object = { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name };
      sim.send("AnalysisRun", { type: "changed", cluster: "prod", object });
    });
  }

  const id = runId({ cluster: "prod", namespace: "shop", kind: "AnalysisRun", name: "canary", occasion: "1" });
  const status = () => sim.run(id)!.status;
  const start = (spec: object, more: object = {}) => sim.start({ id, spec: parseRunSpec(spec), ...more });
  return {
    sim,
    definition: analysisDefinition,
    reconciler,
    cluster,
    asked,
    id,
    status,
    start,
    /** Starts a run, and gives its status once there is nothing left to do. */
    async finish(spec: object, more?: object) {
      await start(spec, more);
      await sim.runUntil();
      return status();
    },
    /** Makes a labelled AnalysisRun object. */
    apply: (name: string, spec: object, metadata: object = {}) =>
      cluster.put(ANALYSIS_RUNS, {
        metadata: { namespace: "shop", name, labels: { [INSTANCE_LABEL]: "podless" }, ...metadata },
        spec,
      }),
    object: (name: string) => cluster.peek(ANALYSIS_RUNS, { namespace: "shop", name }),
  };
}

/** A metric that passes on 1 and fails on 0. */
export function web(name: string, fields: object = {}) {
  return {
    name,
    successCondition: "result >= 1",
    provider: { web: { url: `http://metrics.invalid/${name}` } },
    ...fields,
  };
}

export function prometheus(name: string, fields: object = {}) {
  const provider = { prometheus: { address: "http://prometheus.invalid", query: `rate(${name}[1m])` } };
  return { name, successCondition: "result[0] >= 0.95", provider, ...fields };
}

export function vector(...values: string[]) {
  const result = values.map((value) => ({ metric: {}, value: [0, value] }));
  return { status: "success", data: { resultType: "vector", result } };
}

export function jobMetric(name: string, fields: object = {}, job: object = {}) {
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "test", image: "example/test" }] } };
  return { name, provider: { job: { spec: { backoffLimit: 0, template }, ...job } }, ...fields };
}
