import { readdirSync } from "node:fs";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { LEASE } from "../functions/chaos/lab.ts";
import { budgetObject } from "../functions/chaos/objects.ts";
import type { Child } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFile } from "../lab/folders.ts";
import { ref } from "../lab/kubernetes.ts";
import { freePort } from "../lab/ports.ts";
import { type Cluster, startCluster } from "../nodes/cluster.ts";
import { lacksPeers, peerCrds, peerPath, startPeer } from "./peer.ts";
import { type Serve, startServe } from "./serve.ts";

const ZONE = "topology.kubernetes.io/zone";
const SLOWLY = { timeoutMs: 150_000 };
const TEST_TIMEOUT = 420_000;
const POOL = ref("karpenter.sh/v1", "NodePool", "default");
const NODE_CLASS = ref("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", "default");
const DEPLOYMENT = ref("apps/v1", "Deployment", "shop/web");
const labels = { app: "web" };

const GROUPS = [
  { name: "drain", karpenter: "default" },
  { name: "terminate", karpenter: "default", fault: "terminate" },
  { name: "notice", karpenter: "default", fault: "terminate", notice: "10s" },
  { name: "zone", zone: "test-zone-a", hold: "45s" },
].map((group) => ({ ...group, period: "never" }));

/** It keeps a node in the other zone. */
const IN_ZONE_B = {
  ...ref("v1", "Pod", "shop/other"),
  spec: { nodeSelector: { [ZONE]: "test-zone-b" }, containers: [{ name: "other", image: "other" }] },
};

/** kwok removes a pod that is terminating after the time in its annotation. */
const POD_DELETE = {
  ...ref("kwok.x-k8s.io/v1alpha1", "Stage", "pod-delete"),
  spec: {
    resourceRef: { apiGroup: "v1", kind: "Pod" },
    selector: { matchExpressions: [{ key: ".metadata.deletionTimestamp", operator: "Exists" }] },
    delay: { durationMilliseconds: 0, durationFrom: { expressionFrom: '.metadata.annotations["stops-in"]' } },
    next: { delete: true },
  },
};

describe.skipIf(lacksPeers("karpenter", "kwok"))("drills beside Karpenter, with its default consolidation", () => {
  let kube: Cluster;
  let serve: Serve;
  let peers: Child[];

  const claims = () => kube.list("karpenter.sh/v1", "NodeClaim");
  const paused = async () => (await kube.get(LEASE)).metadata.annotations["podless.dev/paused"];

  beforeAll(async () => {
    kube = await startCluster({ namespaces: ["shop"], crds: peerCrds("karpenter") });
    const stages = readdirSync(peerPath("stages/kwok")).map((file) => peerPath(`stages/kwok/${file}`));
    // Streaming lists stall on an etcd that does not report a watch's progress.
    const env = { KUBE_FEATURE_WatchListClient: "false" };
    const ports = [`--metrics-port=${await freePort()}`, `--health-probe-port=${await freePort()}`];
    peers = [
      startPeer(kube, "karpenter", ["--disable-leader-election", ...ports], env),
      startPeer(
        kube,
        "kwok",
        [
          `--kubeconfig=${kube.kubeconfig.file}`,
          "--manage-all-nodes=false",
          "--manage-nodes-with-annotation-selector=kwok.x-k8s.io/node=fake",
          "--node-lease-duration-seconds=40",
          ...[...stages, scratchFile("pod-delete.yaml", POD_DELETE)].flatMap((file) => ["-c", file]),
        ],
        env,
      ),
    ];
    const chaos = { dryRun: false, recoveryTimeout: "90s", groups: GROUPS };
    serve = await startServe(kube, { config: { clusters: { lab: { chaos } } } });
  });
  afterEach(async () => {
    expect(await serve.refusals()).toEqual([]);
    for (const object of [LEASE, budgetObject("web", 1), DEPLOYMENT, IN_ZONE_B, POOL]) await kube.delete(object);
    await eventually(async () => expect(await claims()).toEqual([]), SLOWLY);
  });
  afterAll(async () => {
    await Promise.all([serve.stop(), ...peers.map((peer) => peer.stop())]);
    await kube.stop();
  });

  /** Two replicas under a budget, and two nodes. From then on, a new node takes `registersIn` to register. */
  async function deploy({ registersIn = "0s", stopsIn = "0s", apart = true }) {
    await kube.apply({ ...NODE_CLASS, spec: { nodeRegistrationDelay: "0s" } });
    const requirements = Object.entries({
      "node.kubernetes.io/instance-type": ["c-2x-amd64-linux"],
      "karpenter.sh/capacity-type": ["on-demand"],
      [ZONE]: ["test-zone-a", "test-zone-b"],
    }).map(([key, values]) => ({ key, operator: "In", values }));
    const nodeClassRef = { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name: "default" };
    await kube.apply({ ...POOL, spec: { template: { spec: { nodeClassRef, requirements } } } });

    const labelSelector = { matchLabels: labels };
    const preference = { matchExpressions: [{ key: ZONE, operator: "In", values: ["test-zone-a"] }] };
    const spec = {
      nodeSelector: { "karpenter.sh/nodepool": "default" },
      // Two pods that are kept apart do not fit on one node, so the evicted one needs a new node.
      containers: [{ name: "web", image: "web", resources: { requests: { cpu: apart ? "1500m" : "100m" } } }],
      affinity: apart
        ? {}
        : { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
    };
    const template = { metadata: { labels, annotations: { "stops-in": stopsIn } }, spec };
    await kube.apply({ ...DEPLOYMENT, spec: { replicas: 2, selector: labelSelector, template } });
    const budget = await kube.create(budgetObject("web", 1));
    if (!apart) {
      await eventually(async () => (await kube.get(DEPLOYMENT)).status.readyReplicas === 2, SLOWLY);
      await kube.create(IN_ZONE_B);
    }
    await eventually(async () => {
      expect(
        (await kube.get(budget)).status.disruptionsAllowed,
        peers.map(({ output }) => output.stdout + output.stderr).join(),
      ).toBe(1);
      const ready = (await claims()).map(
        ({ status }) => status.conditions.find(({ type }: any) => type === "Ready").status,
      );
      expect(ready).toEqual(["True", "True"]);
    }, SLOWLY);
    await kube.patch(NODE_CLASS, { spec: { nodeRegistrationDelay: registersIn } });
  }

  async function drill(group: string) {
    const started = await fetch(`${serve.url}/v1/runs/lab/-/Drill`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ ...ref("podless.dev/v1alpha1", "Drill", group), spec: { group } }),
    });
    const { id }: any = await started.json();
    return eventually(
      async () => {
        const { status }: any = await (await fetch(`${serve.url}/v1/runs/${id}`)).json();
        return status.outcome !== undefined && status;
      },
      { timeoutMs: 300_000 },
    );
  }

  it.each([
    ["drain", "0s"],
    ["drain", "28s"],
    ["terminate", "0s"],
    ["notice", "28s"],
  ])(
    "%s, of a pod that stops in %s, counts the 30 s that the replacement takes to register",
    async (group, stopsIn) => {
      await deploy({ registersIn: "30s", stopsIn });
      const status = await drill(group);
      expect(status, status.message).toMatchObject({ phase: "Successful" });
      expect(status.recoverySeconds).toBeGreaterThanOrEqual(30);
      expect((await claims()).map(({ metadata }) => metadata.name)).not.toContain(status.victim.machine.name);
      expect((await kube.get(DEPLOYMENT)).status.readyReplicas).toBe(2);
    },
    TEST_TIMEOUT,
  );

  it.each([
    ["drain", "0s"],
    ["drain", "28s"],
    ["terminate", "0s"],
  ])(
    "%s, of a pod that stops in %s, fails and pauses chaos if the replacement never registers",
    async (group, stopsIn) => {
      await deploy({ registersIn: "30m", stopsIn });
      const status = await drill(group);
      expect(status, status.message).toMatchObject({ phase: "Failed", outcome: "NotRecovered" });
      expect(await paused()).toContain("no recovery");
    },
    TEST_TIMEOUT,
  );

  it(
    "zone needs no new node, and keeps its empty node from being consolidated until it is given back",
    async () => {
      await deploy({ registersIn: "30m", apart: false });
      const before = (await claims()).map(({ metadata }) => metadata.uid);
      const status = await drill("zone");
      expect(status, status.message).toMatchObject({ phase: "Successful" });
      expect((await claims()).map(({ metadata }) => metadata.uid)).toEqual(before);
      await eventually(async () => expect(await claims()).toHaveLength(1), SLOWLY);
    },
    TEST_TIMEOUT,
  );

  it(
    "a pool at its limits is refused",
    async () => {
      await deploy({});
      await kube.patch(POOL, { spec: { limits: { cpu: "4" } } });
      expect((await drill("drain")).message).toContain("NodePool default is at its limit of 4 cpu");
    },
    TEST_TIMEOUT,
  );
});
