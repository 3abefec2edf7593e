import { helmTestDefinition } from "../../../functions/helm-test/definition.ts";
import { helmTestReconciler } from "../../../functions/helm-test/reconciler.ts";
import { SECOND, timestamp } from "../../../shared/base/time.ts";
import { helmTestKind } from "../../../shared/kinds/helm-test/kind.ts";
import { runId } from "../../../shared/kinds/run.ts";
import { CONFIG_MAPS, HELM_RELEASES, JOBS, PODS, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { Simulation } from "../../simulation/simulation.ts";
import { fluxStatus, storageObject } from "./releases.ts";

export const inShop = (name: string) => ({ namespace: "shop", name });
export const OPTED_IN = { "podless.dev/enabled": "true" };

/** A cluster whose Pods and Jobs end as `fates` says, or else pass, and the real reconciler on a virtual clock. */
export function world({ helmTest = {}, namespaces, fates = {}, takes = SECOND, ...options }: any = {}) {
  const cluster = new FakeCluster("prod", { types: [HELM_RELEASES], now: (): number => sim.now() });
  const sim: Simulation = new Simulation({
    functions: [{ definition: helmTestDefinition, reconciler: helmTestReconciler() }],
    config: { clusters: { prod: { helmTest, namespaces } } },
    connect: connectTo(cluster),
    ...options,
  });

  /** As in "+Pod smoke" for a creation and "-Pod smoke" for a deletion. */
  const story: string[] = [];
  cluster.observers.push(({ resource, before, after }) => {
    const { metadata } = (after ?? before)!;
    if ((before && after) || !metadata.annotations?.["podless.dev/helm-test"]) return;
    story.push(`${after ? "+" : "-"}${resource.kind} ${metadata.name.replace("demo-", "")}`);
    const fate = fates[metadata.name] ?? "Succeeded";
    if (!after || fate === "hangs" || !["Pod", "Job"].includes(resource.kind)) return;
    sim.after(takes, () => {
      if (cluster.peek(resource, metadata)?.metadata.uid !== metadata.uid) return;
      if (fate === "vanishes") {
        cluster.remove(resource, metadata);
        return;
      }
      const condition = {
        type: fate === "Failed" ? "Failed" : "Complete",
        status: "True",
        reason: "BackoffLimitExceeded",
      };
      cluster.edit(resource, metadata, {
        status: resource.kind === "Job" ? { conditions: [condition] } : { phase: fate },
      });
    });
  });
  cluster.onRequest("GET", /pods\/([^/]+)\/log/, (_, [, name]) =>
    cluster.peek(PODS, inShop(name!)) ? { body: `output of ${name}\n` } : { status: 404 },
  );

  let started = 0;
  async function start(spec: object = {}) {
    const key = { cluster: "prod", namespace: "shop", kind: "HelmTest", name: "demo", occasion: `t${++started}` };
    await sim.start({ id: runId(key), ...helmTestKind.accept!({ release: "demo", ...spec }) });
    return runId(key);
  }

  const stored = (version = 1) => cluster.peek(SECRETS, inShop(`sh.helm.release.v1.demo.v${version}`));

  return {
    cluster,
    sim,
    story,
    fates,
    start,
    stored,
    install: (release: any = {}) => cluster.put(release.driver ? CONFIG_MAPS : SECRETS, storageObject(release)),
    /** As Helm does it: the old revision is rewritten without a condition. */
    upgrade: (version: number, release: any = {}) => {
      cluster.put(SECRETS, storageObject({ ...release, version }));
      const { metadata, data } = storageObject({ ...release, version: version - 1, status: "superseded" });
      cluster.edit(SECRETS, metadata, { metadata, data });
    },
    helmRelease: ({ namespace = "shop", annotations, labels = OPTED_IN, spec = {}, status }: any = {}) =>
      cluster.put(HELM_RELEASES, {
        metadata: { namespace, name: "demo", labels, annotations },
        spec,
        status: fluxStatus(status),
      }),
    test: async (spec?: object) => {
      const id = await start(spec);
      await sim.runUntil();
      return sim.run(id)!.status;
    },
    /** One tick, and all that follows from it within a minute. */
    tick: async () => {
      sim.send("HelmTest", { type: "tick", scheduledTime: timestamp(sim.now()) });
      await sim.runFor(60 * SECOND);
    },
    left: () =>
      [JOBS, PODS, CONFIG_MAPS].flatMap((resource) =>
        cluster.all(resource).map(({ metadata }) => `${resource.kind} ${metadata.name.replace("demo-", "")}`),
      ),
  };
}

export const phasesOf = ({ hooks }: any) => hooks.map(({ phase = "-" }) => phase[0]).join("");
