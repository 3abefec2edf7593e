import { describe, expect, it } from "vitest";
import { doctor } from "../../../functions/chaos/doctor.ts";
import { fetchWeaknesses } from "../../../functions/chaos/plan.ts";
import * as types from "../../../functions/chaos/resources.ts";
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  JOBS,
  LEASES,
  NODES,
  POD_DISRUPTION_BUDGETS,
  PODS,
  ROLLOUTS,
} from "../../../shared/kubernetes/resources.ts";
import type { FakeCluster } from "../../simulation/fake-cluster.ts";
import { budgetObject, deploymentPod, guardTemplate, podObject } from "./objects.ts";
import { simulate, type Scenario } from "./simulate.ts";

type Edit = (cluster: FakeCluster) => unknown;

const NODE_NAMES = ["a-1", "a-3"];
const annotated = (key: string, value: string) => ({ metadata: { annotations: { [key]: value } } });
const labelled = (key: string) => ({ metadata: { labels: { [key]: "" } } });
const each =
  (resource: any, patch: object): Edit =>
  (cluster) =>
    cluster.all(resource).map(({ metadata }) => cluster.edit(resource, metadata, patch));
const first =
  (resource: any, patch: object): Edit =>
  (cluster) =>
    cluster.edit(resource, cluster.all(resource)[0].metadata, patch);
const deleting =
  (resource: any): Edit =>
  (cluster) => {
    const { metadata } = cluster.all(resource)[0];
    cluster.put(resource, {
      ...cluster.peek(resource, metadata),
      metadata: { ...metadata, deletionTimestamp: "2030-01-01T00:00:00Z" },
    });
  };
const budgets = (...list: object[]) => first(types.NODE_POOLS, { spec: { disruption: { budgets: list } } });
const analysis =
  (instance: string, phase?: string, metric: object = {}, ownerReferences?: object[]): Edit =>
  (cluster) => {
    const labels = { "argo-rollouts.argoproj.io/controller-instance-id": instance };
    cluster.put(ANALYSIS_RUNS, {
      metadata: { namespace: "shop", name: "canary", labels, ownerReferences },
      spec: { metrics: [metric] },
      status: { phase },
    });
  };
const ownedBy = (apiVersion: string, kind: string) => ({
  metadata: { ownerReferences: [{ apiVersion, kind, name: "agent", uid: "uid-agent", controller: true }] },
});

const SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const HOST_PATH = { spec: { volumes: [{ name: "db", hostPath: { path: "/var/lib/db" } }] } };
const both =
  (...edits: Edit[]): Edit =>
  (cluster) =>
    edits.map((edit) => edit(cluster));
/** Gives each node one more pod, which nothing protects. */
const MORE_PODS: Edit = (cluster) =>
  NODE_NAMES.map((node) => cluster.put(PODS, podObject("cart", `cart-${node}`, node)));
const ofJob = (spec: object, status = {}): Edit =>
  both(each(PODS, ownedBy("batch/v1", "Job")), (cluster) =>
    cluster.put(JOBS, { metadata: { namespace: "shop", name: "agent", uid: "uid-agent" }, spec, status }),
  );
const rollout =
  (status: object): Edit =>
  (cluster) =>
    cluster.put(ROLLOUTS, { metadata: { namespace: "other", name: "web" }, status });
const limited = (limit: string) =>
  both(
    first(types.NODE_POOLS, { spec: { limits: { cpu: limit } }, status: { resources: { cpu: "8" } } }),
    each(types.NODE_CLAIMS, { status: { capacity: { cpu: "4" } } }),
  );
const inKubeSystem: Edit = (cluster) =>
  NODE_NAMES.map((node) => {
    const pod = podObject("dns", `dns-${node}`, node);
    return cluster.put(PODS, { ...pod, metadata: { ...pod.metadata, namespace: "kube-system" } });
  });
const drainRule =
  (spec: object): Edit =>
  (cluster) =>
    cluster.put(types.MACHINE_DRAIN_RULES, {
      metadata: { namespace: "capi", name: "storage" },
      spec: { drain: { behavior: "Skip" }, ...spec },
    });

/** A volume for each node, with a term for each list of values that `homes` gives. */
const volumes =
  (homes: (node: string) => string[][], claimed = true): Edit =>
  (cluster) =>
    NODE_NAMES.map((node) => {
      const nodeSelectorTerms = homes(node).map((values) => ({
        matchExpressions: [{ key: "k", operator: "In", values }],
      }));
      const claimRef = claimed ? { namespace: "shop", name: "data" } : undefined;
      const spec = { claimRef, nodeAffinity: { required: { nodeSelectorTerms } } };
      return cluster.put(types.PERSISTENT_VOLUMES, { metadata: { name: `pv-${node}` }, spec });
    });

/** What refuses group "a" on Tuesday 1 January 2030 at midnight, as "check: message" lines. */
async function refusalsOf(edit: Edit, scenario: Scenario = {}) {
  const simulation = simulate({ groups: ["a"], ...scenario });
  await edit(simulation.cluster);
  const [plan] = await simulation.plan();
  expect(simulation.cluster.writes).toEqual([]);
  expect(plan!.ready).toBe(plan!.refusals.length === 0);
  return plan!.refusals.map(({ check, message }) => `${check}: ${message}`).join("\n");
}

describe("the checks refuse", () => {
  it.each<[string, Edit, RegExp]>([
    [
      "a node that is not Ready, whatever the counters say",
      first(NODES, { status: { conditions: [] } }),
      /^whole: .*a-1 is not Ready/,
    ],
    ["a cordoned node", first(NODES, { spec: { unschedulable: true } }), /^whole: .*a-1 is cordoned/],
    ["a node that is being deleted", deleting(NODES), /^whole: .*a-1 is being removed/],
    [
      "a node that Karpenter is disrupting",
      first(NODES, { spec: { taints: [{ key: "karpenter.sh/disrupted" }] } }),
      /being removed/,
    ],
    ["a missing node", (cluster) => cluster.remove(NODES, { name: "a-1" }), /^whole: .*has 1 Node and should have 2/],
    ["a victim by annotation", first(NODES, annotated("podless.dev/chaos-victim", "x")), /^victim: .*node a-1/],
    ["a victim by label", first(NODES, labelled("node.deckhouse.io/chaos-monkey-victim")), /^victim: .*node a-1/],
    [
      "control-plane nodes",
      each(NODES, labelled("node-role.kubernetes.io/control-plane")),
      /^protected: .*control-plane/,
    ],
    ["nodes marked do-not-disrupt", each(NODES, annotated("karpenter.sh/do-not-disrupt", "true")), /^protected/],
    [
      "nodes that must not be scaled down",
      each(NODES, annotated("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true")),
      /^protected/,
    ],
    [
      "pods marked do-not-disrupt",
      each(PODS, annotated("karpenter.sh/do-not-disrupt", "true")),
      /^protected: .*pod shop\/web/,
    ],
    ["pods marked for a time, with no start", each(PODS, annotated("karpenter.sh/do-not-disrupt", "1h")), /^protected/],
    [
      "pods that are not safe to evict",
      each(PODS, annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")),
      /^protected/,
    ],
    ["pods that may be evicted on completion", each(PODS, annotated(SAFE, "on-completion")), /=on-completion/],
    ["pods with a hostPath", each(PODS, HOST_PATH), /^protected: .*has the hostPath volume db/],
    [
      "pods that Cluster API would wait for",
      each(PODS, { metadata: { labels: { "cluster.x-k8s.io/drain": "wait-completed" } } }),
      /^protected: .*cluster.x-k8s.io\/drain=wait-completed/,
    ],
    ["a Job's only attempt", ofJob({ backoffLimit: 0 }), /^protected: .*Job agent, which might not try again/],
    ["a Job's last attempt", ofJob({ backoffLimit: 2 }, { failed: 2, active: 1 }), /might not try again/],
    ["an index's only attempt", ofJob({ backoffLimit: 2 ** 31 - 1, backoffLimitPerIndex: 0 }), /might not try again/],
    [
      "a Job that fails on an exit code",
      ofJob({ podFailurePolicy: { rules: [{ action: "FailJob", onExitCodes: { operator: "NotIn", values: [0] } }] } }),
      /might not try again/,
    ],
    ["pods whose Job has gone", each(PODS, ownedBy("batch/v1", "Job")), /might not try again/],
    [
      "pods of an unknown controller",
      each(PODS, ownedBy("argoproj.io/v1alpha1", "Workflow")),
      /^protected: .*Workflow agent, which might not replace it/,
    ],
    ["system pods with no budget", inKubeSystem, /^protected: .*kube-system\/dns-a-\d is a system pod/],
    [
      "nodes with no pod to move",
      each(PODS, { status: { phase: "Succeeded" } }),
      /^empty: node a-\d has no pod to move/,
    ],
    ["another controller's AnalysisRun", analysis("argo", "Running"), /^analysis: .*shop\/canary/],
    [
      "a Rollout's endless background analysis",
      analysis("argo", "Running", { interval: "1m" }, [{ kind: "Rollout", name: "web" }]),
      /^analysis/,
    ],
    ["a Rollout in mid-canary", rollout({ stableRS: "a", currentPodHash: "b" }), /^analysis: .*Rollout other\/web/],
    ["a NodePool at its limits", limited("8"), /^capacity: .*NodePool a is at its limit of 8 cpu/],
    ["a NodePool with no room for another such node", limited("10"), /^capacity: .*limit of 10 cpu/],
    [
      "a NodePool whose nodes do not register",
      first(types.NODE_POOLS, {
        status: {
          conditions: [
            { type: "Ready", status: "True" },
            { type: "NodeRegistrationHealthy", status: "False" },
          ],
        },
      }),
      /^capacity: the pool could not replace a node: .*NodeRegistrationHealthy=False/,
    ],
    [
      "a Karpenter freeze from minute 5 on",
      budgets({ nodes: "0", schedule: "5/15 * * * *", duration: "11m" }),
      /^freeze/,
    ],
    ["pods with no controller", each(PODS, { metadata: { ownerReferences: null } }), /has no controller/],
    ["pods whose DaemonSet has gone", each(PODS, ownedBy("apps/v1", "DaemonSet")), /has lost its DaemonSet/],
    ["pods with an emptyDir", each(PODS, { spec: { volumes: [{ emptyDir: {} }] } }), /"evictEmptyDir" is not set/],
    [
      "nodes that hold the only copy of a volume",
      volumes((node) => [[node]]),
      /^protected: .*node a-1 holds the local volume pv-a-1 of the claim shop\/data/,
    ],
    [
      "nodes that a volume names by their hostname label",
      (cluster) => [
        NODE_NAMES.map((name) =>
          cluster.edit(NODES, { name }, { metadata: { labels: { "kubernetes.io/hostname": `h${name}` } } }),
        ),
        volumes((node) => [[`h${node}`]])(cluster),
      ],
      /^protected: .*local volume/,
    ],
    [
      "a budget that is spent",
      first(POD_DISRUPTION_BUDGETS, { status: { disruptionsAllowed: 0 } }),
      /^budget: .*shop\/web allows 0/,
    ],
    [
      "a budget whose status is stale",
      first(POD_DISRUPTION_BUDGETS, { spec: { minAvailable: 0 } }),
      /^budget: .*out of date/,
    ],
    [
      "a budget that could afford each pod of a node, but not all",
      (cluster) => NODE_NAMES.map((node) => cluster.put(PODS, podObject("web", `more-${node}`, node))),
      /allows 1 disruption, and the node has 2 of its pods/,
    ],
    [
      "two budgets on one pod",
      (cluster) => cluster.put(POD_DISRUPTION_BUDGETS, { ...budgetObject("all", 0), spec: { selector: {} } }),
      /both PodDisruptionBudget shop\/all and PodDisruptionBudget shop\/web/,
    ],
    ["an AnalysisRun of ours in the cluster", analysis("podless", "Running"), /^analysis: .*shop\/canary/],
    [
      "a pause with an empty reason",
      (cluster) =>
        cluster.put(LEASES, {
          metadata: { namespace: "podless", name: "chaos", annotations: { "podless.dev/paused": "" } },
        }),
      /^pause: chaos is paused$/,
    ],
    [
      "a NodePool that is not Ready",
      first(types.NODE_POOLS, { status: { conditions: [] } }),
      /NodePool a is not Ready/,
    ],
    [
      "a NodeClaim that is not initialized",
      first(types.NODE_CLAIMS, { status: { conditions: [] } }),
      /m-a-1 is not Launched/,
    ],
    ["a NodeClaim that is being deleted", deleting(types.NODE_CLAIMS), /m-a-1 is being deleted/],
    [
      "a missing NodePool",
      (cluster) => cluster.remove(types.NODE_POOLS, { name: "a" }),
      /^group: there is no NodePool a/,
    ],
    ["a missing CRD", (cluster) => cluster.notServed.add("NodeClaim"), /^group: .*nodeclaims/],
    ["a Karpenter budget of zero", budgets({ nodes: "10%" }, { nodes: "0%" }), /^freeze/],
    ["a Karpenter freeze in force", budgets({ nodes: "0", schedule: "0 22 * * mon", duration: "3h0m0s" }), /^freeze/],
    [
      "a Karpenter freeze that starts this minute",
      budgets({ nodes: "0", schedule: "@midnight", duration: "1h" }),
      /^freeze/,
    ],
    ["a Karpenter freeze on drift", budgets({ nodes: "0", reasons: ["Drifted"] }), /^freeze/],
    [
      "a Karpenter freeze that cannot be read",
      budgets({ nodes: "0", schedule: "a b c d e", duration: "1h" }),
      /^freeze/,
    ],
  ])("%s", async (_, edit, expected) => expect(await refusalsOf(edit)).toMatch(expected));

  it.each<[string, Edit, RegExp]>([
    ["counters that are short", first(types.NODE_GROUPS, { status: { ready: 1 } }), /has 1 of 2 nodes ready/],
    [
      "a victim by annotation, as Deckhouse writes it",
      first(types.DECKHOUSE_MACHINES, annotated("node.deckhouse.io/chaos-monkey-victim", "")),
      /^victim/,
    ],
    [
      "a victim by label, as Deckhouse reads it",
      first(types.DECKHOUSE_MACHINES, labelled("node.deckhouse.io/chaos-monkey-victim")),
      /^victim/,
    ],
    ["a Machine that is being deleted", deleting(types.DECKHOUSE_MACHINES), /^victim: .*being deleted/],
    ["nodes without Machines", each(types.DECKHOUSE_MACHINES, { metadata: { labels: null } }), /has no machine/],
    [
      "nodes that two Machines name",
      (cluster) =>
        NODE_NAMES.map((node) =>
          cluster.put(types.DECKHOUSE_MACHINES, {
            metadata: { namespace: "d8-cloud-instance-manager", name: `twin-${node}`, labels: { node } },
          }),
        ),
      /has no machine/,
    ],
    [
      "the mode Disabled, though the group is listed",
      first(types.NODE_GROUPS, { spec: { chaos: { mode: "Disabled" } } }),
      /mode is Disabled/,
    ],
  ])("in Deckhouse, %s", async (_, edit, expected) =>
    expect(await refusalsOf(edit, { kind: "deckhouse" })).toMatch(expected),
  );

  it.each<[string, Edit, RegExp]>([
    [
      "a rollout under way",
      first(types.MACHINE_DEPLOYMENTS, { status: { upToDateReplicas: 1 } }),
      /upToDateReplicas is 1/,
    ],
    [
      "a pre-drain hook",
      each(types.CAPI_MACHINES, annotated("pre-drain.delete.hook.machine.cluster.x-k8s.io/migrate", "me")),
      /^protected: .*pre-drain/,
    ],
    ["a rule that skips every pod", drainRule({}), /^protected: .*falls under MachineDrainRule storage/],
    [
      "a rule that orders these pods",
      drainRule({ drain: { behavior: "Drain", order: 100 }, pods: [{ selector: { matchLabels: { app: "web" } } }] }),
      /MachineDrainRule storage/,
    ],
    [
      "a rule for namespaces with some label",
      drainRule({ pods: [{ namespaceSelector: { matchLabels: { team: "pay" } } }] }),
      /MachineDrainRule storage/,
    ],
    [
      "a control plane that is being upgraded",
      (cluster) =>
        cluster.put(types.CAPI_CLUSTERS, {
          metadata: { namespace: "capi", name: "prod" },
          status: { conditions: [{ type: "ControlPlaneMachinesUpToDate", status: "False" }] },
        }),
      /^capacity: .*Cluster capi\/prod has ControlPlaneMachinesUpToDate=False/,
    ],
    ["a stale status", first(types.MACHINE_DEPLOYMENTS, { status: { observedGeneration: 0 } }), /out of date/],
    [
      "a paused MachineDeployment",
      first(types.MACHINE_DEPLOYMENTS, annotated("cluster.x-k8s.io/paused", "")),
      /^freeze/,
    ],
    [
      "a paused Cluster",
      (cluster) =>
        cluster.put(types.CAPI_CLUSTERS, { metadata: { namespace: "capi", name: "prod" }, spec: { paused: true } }),
      /^freeze: Cluster capi\/prod is paused/,
    ],
    ["control-plane Machines", each(types.CAPI_MACHINES, labelled("cluster.x-k8s.io/control-plane")), /^protected/],
    [
      "Machines that skip remediation",
      each(types.CAPI_MACHINES, annotated("cluster.x-k8s.io/skip-remediation", "")),
      /^protected/,
    ],
    [
      "another cluster's Machines that name namesakes",
      each(types.CAPI_MACHINES, { spec: { providerID: "aws:///x/i-other" } }),
      /has 0 Nodes/,
    ],
  ])("in Cluster API, %s", async (_, edit, expected) =>
    expect(await refusalsOf(edit, { kind: "clusterApi" })).toMatch(expected),
  );

  it.each<[string, { group?: object; instance?: object; nodeGroup?: object; refresh?: string }, RegExp]>([
    [
      "a group without the cluster's tag",
      { group: { Tags: [{ Key: "eks:cluster-name", Value: "other" }] } },
      /lacks the tag eks:cluster-name=prod/,
    ],
    ["a suspended Launch", { group: { SuspendedProcesses: [{ ProcessName: "Launch" }] } }, /has Launch suspended/],
    ["too few instances", { group: { DesiredCapacity: 3 } }, /has 2 of 3 instances/],
    ["an instance refresh", { refresh: "InProgress" }, /instance refresh/],
    ["unhealthy instances", { instance: { HealthStatus: "Unhealthy" } }, /i-a-1 is Unhealthy/],
    ["protected instances", { instance: { ProtectedFromScaleIn: true } }, /protected from scale-in/],
    ["a node group that is updating", { nodeGroup: { status: "UPDATING" } }, /is UPDATING/],
    [
      "a node group with issues",
      { nodeGroup: { health: { issues: [{ code: "AsgInstanceLaunchFailures" }] } } },
      /reports AsgInstance/,
    ],
  ])("in AWS, %s", async (_, { group, instance, nodeGroup, refresh }, expected) => {
    const simulation = simulate({ kind: "eks", groups: ["a"] });
    const aws = simulation.world.aws(async (effect) => effect());
    const whole: any = await aws.autoScalingGroup("a");
    const [plan] = await simulation.plan({
      ...aws,
      nodeGroup: async (...names) => ({ ...(await aws.nodeGroup(...names)), ...nodeGroup }),
      autoScalingGroup: async () => ({
        ...whole,
        Instances: whole.Instances.map((one: object) => ({ ...one, ...instance })),
        ...group,
      }),
      latestRefresh: async () => refresh,
    });
    expect(plan!.refusals[0]!.message).toMatch(expected);
  });

  it("a group of one node", async () => {
    expect(await refusalsOf(() => undefined, { size: 1 })).toMatch(/^whole: the group has 1 node/);
  });

  it("every node of three replicas, one unready, under minAvailable 2, and name the budget", async () => {
    const simulation = simulate({ groups: ["a"], size: 3 });
    first(PODS, { status: { conditions: [{ type: "Ready", status: "False" }] } })(simulation.cluster);
    simulation.world.updateBudget();
    const status = await simulation.finish();
    expect(status).toMatchObject({
      phase: "Inconclusive",
      message: expect.stringContaining("PodDisruptionBudget shop/web allows 0"),
    });
    expect(status.victim).toBeUndefined();
  });

  it.each<[string, string, object, RegExp]>([
    ["that does not exist", "shop/other", {}, /AnalysisTemplate "other" not found/],
    [
      "that never ends",
      "shop/errors",
      { metrics: guardTemplate("errors", "http://a", { interval: "1m" }).spec.metrics },
      /does not end by itself/,
    ],
    ["that cannot fail", "shop/errors", { dryRun: [{ metricName: ".*" }] }, /can never fail/],
  ])("a guard %s", async (_, guard, spec, expected) => {
    expect(await refusalsOf(first(ANALYSIS_TEMPLATES, { spec }), { chaos: { guard: [guard] } })).toMatch(expected);
  });
});

describe("the checks allow", () => {
  const started = (value: string) => ({
    ...annotated("karpenter.sh/do-not-disrupt", value),
    status: { startTime: "2029-12-31T22:00:00Z" },
  });
  it.each<[string, Edit]>([
    ["a whole group", () => undefined],
    ["a mark whose time has run out", each(PODS, started("1h"))],
    ["a mark that Karpenter would not honour", each(PODS, started("yes"))],
    [
      "finished pods, marked or not",
      both(
        each(PODS, { ...annotated("karpenter.sh/do-not-disrupt", "true"), status: { phase: "Succeeded" } }),
        MORE_PODS,
      ),
    ],
    [
      "mirror pods",
      both(
        each(PODS, { metadata: { ownerReferences: null, annotations: { "kubernetes.io/config.mirror": "x" } } }),
        MORE_PODS,
      ),
    ],
    [
      "a DaemonSet's pods",
      (cluster) => [
        both(each(PODS, { ...ownedBy("apps/v1", "DaemonSet"), ...HOST_PATH }), MORE_PODS)(cluster),
        cluster.put(types.DAEMON_SETS, { metadata: { namespace: "shop", name: "agent", uid: "uid-agent" } }),
      ],
    ],
    [
      "an emptyDir that is safe to evict",
      each(PODS, {
        ...annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "true"),
        spec: { volumes: [{ emptyDir: {} }] },
      }),
    ],
    [
      "a spent budget that selects other pods",
      first(POD_DISRUPTION_BUDGETS, {
        spec: { selector: { matchExpressions: [{ key: "app", operator: "NotIn", values: ["web"] }] } },
        status: { disruptionsAllowed: 0 },
      }),
    ],
    ["volumes that are bound to a zone", volumes(() => [["eu-west-1a"]])],
    ["volumes that other nodes have too", volumes((node) => [[node], ["b-1"]])],
    ["local volumes that nobody has claimed", volumes((node) => [[node]], false)],
    ["an AnalysisRun that has ended", analysis("podless", "Failed")],
    ["an AnalysisRun that no controller has taken up", analysis("nobody")],
    ["an endless AnalysisRun that belongs to nothing", analysis("podless", "Running", { interval: "1m" })],
    ["a Rollout that is promoted", rollout({ stableRS: "a", currentPodHash: "a" })],
    ["a Rollout that is aborted", rollout({ stableRS: "a", currentPodHash: "b", abort: true })],
    ["an emptyDir in memory", each(PODS, { spec: { volumes: [{ emptyDir: { medium: "Memory" } }] } })],
    [
      "local volumes that are listed as safe",
      each(PODS, { ...annotated(`${SAFE}-local-volumes`, "a, db"), ...HOST_PATH }),
    ],
    ["a Job with attempts left", ofJob({ backoffLimit: 2 }, { failed: 1, active: 1 })],
    [
      "a Job that ignores disruptions",
      ofJob({
        backoffLimit: 0,
        podFailurePolicy: { rules: [{ action: "Ignore", onPodConditions: [{ type: "DisruptionTarget" }] }] },
      }),
    ],
    [
      "an unknown controller's pods that say they are safe",
      both(each(PODS, ownedBy("argoproj.io/v1alpha1", "Workflow")), each(PODS, annotated(SAFE, "true"))),
    ],
    ["a NodePool with room for a node", limited("12")],
    [
      "a Karpenter freeze from minute 5 on, between its times",
      budgets({ nodes: "0", schedule: "5/15 * * * ?", duration: "10m" }),
    ],
    ["a Karpenter freeze that is over", budgets({ nodes: "0", schedule: "0 22 * * mon", duration: "2h" })],
    ["a Karpenter budget that only stops consolidation", budgets({ nodes: "0", reasons: ["Empty", "Underutilized"] })],
  ])("%s", async (_, edit) => expect(await refusalsOf(edit)).toBe(""));

  it.each<object>([
    { drain: { behavior: "Drain" } },
    { pods: [{ selector: { matchLabels: { app: "ceph" } } }] },
    { pods: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "rook" } } }] },
    { machines: [{ selector: { matchLabels: { pool: "storage" } } }] },
  ])("pods that the MachineDrainRule %j does not restrain", async (spec) =>
    expect(await refusalsOf(drainRule(spec), { kind: "clusterApi" })).toBe(""),
  );

  it("the nodes that can be taken, and choose among only those", async () => {
    const { cluster, start, finish } = simulate({ groups: ["a"], size: 4, chaos: { dryRun: true } });
    for (const name of NODE_NAMES) cluster.edit(NODES, { name }, annotated("karpenter.sh/do-not-disrupt", "true"));
    const chosen = new Set();
    for (let drills = 0; drills < 12; drills++) chosen.add((await finish(await start())).victim.node.name);
    expect(chosen).toEqual(new Set(["a-5", "a-7"]));
  });
});

describe("the plan", () => {
  it("names the minute at which the schedule will then start a drill", async () => {
    const simulation = simulate({
      groups: ["a"],
      period: "20m",
      ticks: true,
      chaos: { dryRun: true, windows: [{ from: "00:10" }] },
    });
    const [plan] = await simulation.plan();
    expect(plan!.nextChance).toBe("2030-01-01T00:10:00.000Z");
    await simulation.sim.runUntil(() => simulation.sim.runs("Drill").length > 0);
    expect(simulation.sim.runs("Drill")[0]!.createdAt - Date.parse(plan!.nextRoll!)).toSatisfy(
      (late: number) => late >= 0 && late < 60_000,
    );
  });

  it.each([
    [{ period: "24h" }, 2.3],
    [{ schedule: "0 2 * * *" }, 28],
    [{ schedule: "0 2 * * Mon-Fri" }, 20],
    // The cool-down of half an hour leaves every fourth.
    [{ schedule: "*/10 * * * *" }, 28 * 3],
    [{ schedule: "0 5 * * *" }, 0],
    [{ period: "never" }, 0],
  ])("says how often %j really gives a drill in a window from 02:00 to 04:00", async (entry, expected) => {
    const [plan] = await simulate({ entry, chaos: { windows: [{ from: "02:00", to: "04:00" }] } }).plan();
    expect(plan!.expectedDrills).toBe(expected);
    expect(plan!.nextRoll === undefined).toBe(expected === 0);
  });

  it("says what would not survive", async () => {
    const simulation = simulate();
    const { cluster } = simulation;
    const deploy = (app: string, nodes: string[], disruptionsAllowed?: number) => {
      for (const [index, node] of nodes.entries()) {
        const pod = deploymentPod(app, `${app}-${index}`, node);
        pod.spec.containers[0].readinessProbe = { tcpSocket: { port: 80 } };
        cluster.put(PODS, pod);
      }
      if (disruptionsAllowed !== undefined)
        cluster.put(POD_DISRUPTION_BUDGETS, { ...budgetObject(app, 1), status: { disruptionsAllowed } });
    };
    deploy("alone", ["a-1"]);
    deploy("huddled", ["a-1", "a-1"], 1);
    deploy("sound", ["a-1", "b-5"], 1);
    deploy("zonal", ["a-1", "a-3"], 0);
    const found = await fetchWeaknesses(await simulation.target());
    expect(found.map(({ workload, message }) => `${workload}: ${message}`)).toEqual([
      "shop/deployment/alone: it has a single replica",
      "shop/deployment/alone: it has no PodDisruptionBudget",
      "shop/deployment/huddled: all of its running replicas are on node a-1",
      "shop/deployment/web: it has no readiness probe, so it gets traffic before it can serve",
      "shop/deployment/zonal: all of its running replicas are in zone a",
      "shop/deployment/zonal: PodDisruptionBudget shop/zonal allows no disruption",
    ]);
  });

  it("gives doctor the node and the lock of a drill that is not running here", async () => {
    const simulation = simulate();
    const id = await simulation.reach("draining");
    const target = await simulation.target();
    expect(await doctor(target)).toMatchObject([{ outcome: "ok" }]);
    expect(await doctor({ ...target, context: { ...target.context, records: undefined } })).toMatchObject([
      {
        outcome: "failed",
        message: expect.stringContaining(`the lock is held for node ${simulation.world.cordoned[0]} by ${id}`),
        remedy: expect.stringContaining("podless chaos resume --cluster prod --unlock"),
      },
    ]);
  });

  it("warns doctor of a selector that matches nothing, and of a schedule outside the windows", async () => {
    const groups = [
      { karpenter: "a", select: { zone: "b" } },
      { karpenter: "b", schedule: "0 12 * * *" },
    ];
    const [finding] = await doctor(await simulate({ chaos: { groups, windows: [{ to: "04:00" }] } }).target());
    expect(finding).toMatchObject({
      outcome: "warning",
      message: expect.stringMatching(
        /- a: no node of the group is in zone b\n- b: its schedule fires in no open window/,
      ),
    });
  });

  it("gives doctor the mistakes that waiting will not mend", async () => {
    const groups = [{ karpenter: "a" }, { karpenter: "typo" }, { karpenter: "b", period: "30s" }];
    const [finding] = await doctor(await simulate({ chaos: { groups } }).target());
    expect(finding).toMatchObject({
      outcome: "failed",
      message: expect.stringMatching(/:\n- typo: there is no NodePool typo\n- b: its period/),
    });
    expect(await doctor(await simulate().target())).toMatchObject([
      { outcome: "ok", message: "real drills in 2 groups" },
    ]);
  });
});
