import { afterAll, beforeAll, expect, it } from "vitest";
import { CLUSTER, createWithStatus } from "../functions/chaos/lab.ts";
import { budgetObject, nodeObject, POOL_OBJECTS } from "../functions/chaos/objects.ts";
import { startCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { ref } from "../lab/kubernetes.ts";
import { type Serve, startServe } from "../peers/serve.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";

// The test plays only the pool's controller. The pods, the budget, the scheduler and the nodes are real.
const { pool, machine } = POOL_OBJECTS.karpenter;

let kube: Cluster;
let serve: Serve;

beforeAll(async () => {
  kube = await startCluster({ namespaces: ["shop"], crds: CLUSTER.crds });
  await createWithStatus(kube, pool("spot", 2));
  for (const { name } of kube.nodes) await joinPool(name);
  const chaos = { dryRun: false, groups: [{ karpenter: "spot" }] };
  serve = await startServe(kube, { config: { clusters: { lab: { namespaces: ["shop"], chaos } } } });
});
afterAll(async () => {
  await serve.stop();
  await kube.stop();
});

async function joinPool(name: string) {
  const { status: _, ...node } = nodeObject("karpenter", "spot", name);
  await kube.patch(node, node);
  await createWithStatus(kube, machine("spot", name));
}

/** Two replicas, on a node each while both nodes take pods. One that is told to stop waits for the file /tmp/stop. */
async function deploy() {
  const labels = { app: "web" };
  const script = "trap 'until [ -e /tmp/stop ]; do sleep 0.2; done; exit' TERM; while :; do sleep 0.2; done";
  const spread = { topologyKey: "kubernetes.io/hostname", maxSkew: 1, labelSelector: { matchLabels: labels } };
  const spec = {
    terminationGracePeriodSeconds: 300,
    containers: [{ name: "web", image: BUSYBOX, command: ["sh", "-c", script] }],
    topologySpreadConstraints: [{ ...spread, whenUnsatisfiable: "DoNotSchedule", nodeTaintsPolicy: "Honor" }],
  };
  await kube.apply({
    ...ref("apps/v1", "Deployment", "shop/web"),
    spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  const budget = await kube.create(budgetObject("web", 1));
  await eventually(async () => (await kube.get(budget)).status.disruptionsAllowed === 1);
}

it("drains a node, removes it only once its pod has ended, and sees the cluster recover", async () => {
  await deploy();
  const pods = () => kube.list("v1", "Pod", "shop");
  const drill = startCli(["chaos", "run", "spot", "--cluster=lab", "--yes", "-o", "json"], {
    env: { PODLESS_URL: serve.url },
  });
  const evicted = await drill.until(
    async () => (await pods()).find(({ metadata }) => metadata.deletionTimestamp) ?? false,
  );
  const victim = evicted.spec.nodeName;
  const isRemoved = async () => (await kube.get(machine("spot", victim))).metadata.deletionTimestamp !== undefined;

  await drill.until(async () => {
    const elsewhere = (await pods()).filter(({ spec }) => spec.nodeName !== victim);
    expect(elsewhere.map(({ status }) => status.phase)).toEqual(["Running", "Running"]);
  });
  expect(await isRemoved()).toBe(false);
  await kube.kubectl(["exec", "-n", "shop", evicted.metadata.name, "--", "touch", "/tmp/stop"]);
  await drill.until(isRemoved);
  // The kubelet reports that a pod has ended a moment before it deletes the object.
  expect([undefined, "Succeeded"]).toContain((await kube.get(evicted))?.status.phase);

  await kube.replaceNode(victim, "node-3");
  await kube.patch(machine("spot", victim), { metadata: { finalizers: null } });
  await joinPool("node-3");
  const { code, stdout } = await drill.exited;
  expect(JSON.parse(stdout).status).toMatchObject({
    phase: "Successful",
    victim: { node: { name: victim } },
    pods: [{ name: evicted.metadata.name, moved: true }],
  });
  expect([code, await serve.refusals()]).toEqual([0, []]);
});
