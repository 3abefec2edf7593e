import { it, onTestFinished } from "vitest";
import { CLUSTER, createWithStatus } from "../functions/chaos/lab.ts";
import { budgetObject, nodeObject, POOL_OBJECTS } from "../functions/chaos/objects.ts";
import type { Child } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { startCluster } from "../nodes/cluster.ts";
import { workloadOf } from "../nodes/rollouts.ts";
import { readerOf } from "./cluster.ts";
import { openGuide } from "./guide.ts";

const { pool, machine } = POOL_OBJECTS.karpenter;

it("a node is drained and replaced, as the guide shows", { timeout: 600_000 }, async () => {
  const kube = await startCluster({ namespaces: ["shop"], crds: CLUSTER.crds });
  onTestFinished(() => kube.stop());

  // The test plays Karpenter, and all else is real.
  async function joinPool(name: string) {
    const { status: _, ...node } = nodeObject("karpenter", "default", name);
    await kube.patch(node, node);
    await createWithStatus(kube, machine("default", name));
  }
  async function replaceMachine(drill: Child) {
    const victim = await drill.until(async () => {
      for (const { name } of kube.nodes)
        if ((await kube.get(machine("default", name))).metadata.deletionTimestamp) return name;
      return false;
    });
    await kube.replaceNode(victim, "node-3");
    await kube.patch(machine("default", victim), { metadata: { finalizers: null } });
    await joinPool("node-3");
  }
  await createWithStatus(kube, pool("default", 2));
  for (const { name } of kube.nodes) await joinPool(name);

  const checkout: any = workloadOf("checkout", { container: { volumeMounts: [] }, spec: { replicas: 2 } });
  const spread = { topologyKey: "kubernetes.io/hostname", maxSkew: 1, labelSelector: checkout.spec.selector };
  const topologySpreadConstraints = [{ ...spread, whenUnsatisfiable: "DoNotSchedule", nodeTaintsPolicy: "Honor" }];
  Object.assign(checkout.spec.template.spec, { volumes: [], topologySpreadConstraints });
  await kube.apply(checkout);
  const budget = await kube.create(budgetObject("checkout", 1));
  await eventually(async () => (await kube.get(budget)).status.disruptionsAllowed === 1);

  await openGuide("nightly-drill", {
    ...(await readerOf(kube)),
    varies: [/node-\d/g, /\w{3} [\d-]{10} 02:00/g, /\d+ drills/g],
    meanwhile: { "podless chaos run default --yes": replaceMachine },
  }).follow();
});
