import { createServer } from "node:http";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { CLUSTER, createWithStatus, LEASE } from "../functions/chaos/lab.ts";
import { budgetObject, guardTemplate, nodeObject, POOL_OBJECTS } from "../functions/chaos/objects.ts";
import { startCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { ref } from "../lab/kubernetes.ts";
import { type Serve, startServe } from "../peers/serve.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";
import { CONTROL_ADDRESS } from "./harness/network.ts";

// The test plays only the pool's controller. Services are reached through the first node, so drills take the second.
const { pool, machine } = POOL_OBJECTS.karpenter;
const ZONE = "topology.kubernetes.io/zone";
const GROUPS = [
  { name: "drain", karpenter: "spot", select: { zone: "b" } },
  { name: "terminate", karpenter: "spot", select: { zone: "b", workload: "shop/deploy/web" }, fault: "terminate" },
  { name: "pods", pods: "shop/deployment/web", count: 2, graceful: false },
  { name: "zone", zone: "b", hold: "2s" },
].map((group) => ({ ...group, period: "never" }));
/** The tests have a network of their own, so any port is free. */
const GATE_PORT = 8099;
const DEPLOYMENT = ref("apps/v1", "Deployment", "shop/web");
const labels = { app: "web" };
/** The cases that differ least from the others run only in the long suite, with the peers. */
const IS_LONG_SUITE = process.env.PODLESS_PEERS !== undefined;

let kube: Cluster;
let serve: Serve;
/** A pod begins to serve only once this answers, so that an outage lasts for as long as the test wants. */
const gate = createServer((_, response) => response.writeHead(isGateOpen ? 200 : 503).end());
let isGateOpen = true;
let replacements = 0;

beforeAll(async () => {
  kube = await startCluster({ namespaces: ["shop"], crds: CLUSTER.crds });
  gate.listen(GATE_PORT, CONTROL_ADDRESS);
  await createWithStatus(kube, pool("spot", 2));
  for (const [index, { name }] of kube.nodes.entries()) await joinPool(name, index === 0 ? "a" : "b");
  const { spec } = await kube.create({
    ...ref("v1", "Service", "shop/web"),
    spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
  });
  const url = `http://${spec.clusterIP}/`;
  await kube.apply(guardTemplate("errors", url, { interval: "1s", count: 2 }));
  const chaos = { dryRun: false, guard: ["shop/errors"], groups: GROUPS };
  const lab = { namespaces: ["shop"], egress: [url], analysis: {}, chaos };
  serve = await startServe(kube, { config: { clusters: { lab } } });
});
afterEach(async () => {
  isGateOpen = true;
  await eventually(async () => !(await kube.get(LEASE))?.spec.holderIdentity);
  expect((await kube.list("v1", "Node")).filter(({ spec }) => spec.unschedulable)).toEqual([]);
  expect(await serve.refusals()).toEqual([]);
  // With the Lease go the pause and the cool-down.
  for (const object of [LEASE, budgetObject("web", 1), DEPLOYMENT]) await kube.delete(object);
  await eventually(async () => (await pods()).length === 0);
});
afterAll(async () => {
  gate.close();
  await serve.stop();
  await kube.stop();
});

const pods = () => kube.list("v1", "Pod", "shop");

async function joinPool(name: string, zone: string) {
  const { status: _, ...node } = nodeObject("karpenter", "spot", name);
  node.metadata.labels[ZONE] = zone;
  await kube.patch(node, node);
  await createWithStatus(kube, machine("spot", name));
}

/** Three replicas are spread over both nodes, under a budget. One replica goes to the second. */
async function deploy(replicas: 1 | 3) {
  const script = `trap exit TERM; until wget -qO- http://${CONTROL_ADDRESS}:${GATE_PORT}/; do sleep 0.2; done
    echo '{"errors": 0}' > /tmp/index.html; httpd -f -p 8080 -h /tmp & wait`;
  const spread = { topologyKey: ZONE, maxSkew: 1, labelSelector: { matchLabels: labels } };
  const preference = { matchExpressions: [{ key: ZONE, operator: "In", values: ["b"] }] };
  const readinessProbe = { httpGet: { port: 8080 }, periodSeconds: 1, failureThreshold: 30 };
  const spec = {
    containers: [{ name: "web", image: BUSYBOX, command: ["sh", "-c", script], readinessProbe }],
    affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
    topologySpreadConstraints: [{ ...spread, whenUnsatisfiable: "DoNotSchedule", nodeTaintsPolicy: "Honor" }],
  };
  await kube.apply({
    ...DEPLOYMENT,
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  await eventually(async () => (await kube.get(DEPLOYMENT)).status.readyReplicas === replicas);
  if (replicas === 1) return;
  const budget = await kube.create(budgetObject("web", 1));
  await eventually(async () => (await kube.get(budget)).status.disruptionsAllowed === 2);
}

/** Runs a drill to its verdict. If it removes the second node's machine, that node is switched off and replaced. */
async function drill(group: string) {
  const victim = kube.nodes[1]!.name;
  const command = startCli(["chaos", "run", group, "--cluster=lab", "--yes", "-o", "json"], {
    env: { PODLESS_URL: serve.url },
  });
  let hasExited = false;
  const exited = command.exited.finally(() => (hasExited = true));
  const isRemoved = async () => (await kube.get(machine("spot", victim))).metadata.deletionTimestamp !== undefined;
  await eventually(async () => hasExited || (await isRemoved()), { timeoutMs: 150_000 });
  if (await isRemoved()) {
    // A node that is off cannot say that its pods have ended, and collecting them takes the controller a minute.
    await eventually(async () => (await pods()).every(({ spec }) => spec.nodeName !== victim));
    const replacement = `replacement-${++replacements}`;
    await kube.replaceNode(victim, replacement);
    await kube.patch(machine("spot", victim), { metadata: { finalizers: null } });
    await joinPool(replacement, "b");
  }
  const { code, stdout } = await exited;
  const { status } = JSON.parse(stdout);
  return { code, ...status, events: status.timeline.map(({ event }: any) => event).join(" ") };
}

describe("a workload with three replicas and a budget, under a guard that asks its Service", () => {
  it.each([
    ...(IS_LONG_SUITE ? [["drain", "Cordoned Drained GuardPassed Removed Recovered GuardPassed"]] : []),
    ["terminate", "Cordoned Removed Recovered GuardPassed"],
    ["pods", "Killed Recovered GuardPassed"],
    ["zone", "Cordoned Drained Recovered Held GuardPassed Uncordoned"],
  ])("passes the drill %s", async (group, course) => {
    await deploy(3);
    const before = (await pods()).map(({ metadata }) => metadata.uid);
    const result = await drill(group);
    expect(result).toMatchObject({
      message: expect.any(String),
      code: 0,
      events: `Chosen Locked GuardPassed ${course} Unlocked`,
    });
    const left = (await pods()).map(({ metadata }) => metadata.uid);
    expect(before.filter((uid) => !left.includes(uid)).sort()).toEqual(result.pods.map(({ uid }: any) => uid).sort());
    expect(result.pods).toHaveLength(2);
  });
});

describe("a workload with one replica", () => {
  it.each(IS_LONG_SUITE ? ["drain", "terminate", "zone"] : ["drain"])(
    "fails the drill %s, which pauses chaos",
    async (group) => {
      await deploy(1);
      isGateOpen = false;
      expect(await drill(group)).toMatchObject({
        code: 1,
        message: expect.stringMatching(/^guard shop\/errors got no answer after ReplicaSet shop\/web-\w+ lost all/),
      });
      expect((await kube.get(LEASE)).metadata.annotations["podless.dev/paused"]).toContain("guard shop/errors");
    },
  );

  it("is refused the drill pods, which never takes them all", async () => {
    await deploy(1);
    expect(await drill("pods")).toMatchObject({ code: 3, refusals: [{ check: "replicas" }] });
  });
});
