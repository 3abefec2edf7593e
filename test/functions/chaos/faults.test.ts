import { describe, expect, it } from "vitest";
import { pause } from "../../../functions/chaos/lock.ts";
import { NODE_POOLS, PERSISTENT_VOLUMES } from "../../../functions/chaos/resources.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { POOL_KINDS } from "../../../shared/config/chaos.ts";
import { NODES, POD_DISRUPTION_BUDGETS, PODS } from "../../../shared/kubernetes/resources.ts";
import { deploymentPod, nodeObject } from "./objects.ts";
import { simulate, type Scenario } from "./simulate.ts";
import type { World } from "./world.ts";

const ZONE = "topology.kubernetes.io/zone";
const KEEP = { metadata: { annotations: { "karpenter.sh/do-not-disrupt": "true" } } };
const UNREADY = { status: { conditions: [{ type: "Ready", status: "False" }] } };
const eventsOf = (status: any) => status.timeline.map(({ event }: any) => event).join(" ");
const secondsBetween = (status: any, ...events: [string, string]) => {
  const [from, to] = events.map((name) => Date.parse(status.timeline.find(({ event }: any) => event === name).at));
  return (to! - from!) / SECOND;
};

type Edit = (world: World) => unknown;
const every =
  (resource: any, patch: object, prefix = ""): Edit =>
  ({ cluster }) =>
    cluster
      .all(resource)
      .map(({ metadata }) => metadata.name.startsWith(prefix) && cluster.edit(resource, metadata, patch));
const budget =
  (minAvailable: number): Edit =>
  (world) => {
    every(POD_DISRUPTION_BUDGETS, { spec: { minAvailable } })(world);
    world.updateBudget();
  };

/** Why a real drill is refused after these edits, having written nothing. */
async function refusalOf(scenario: Scenario, ...edits: Edit[]) {
  const { world, finish } = simulate(scenario);
  for (const edit of edits) edit(world);
  const status = await finish();
  expect(status).toMatchObject({ phase: "Inconclusive", outcome: "Refused" });
  expect(world.cluster.writes).toEqual([]);
  return status.refusals.map(({ check, message }: any) => `${check}: ${message}`).join("\n");
}

describe.each(["terminate", "pods", "zone"] as const)("the fault %s", (fault) => {
  it("is a dry run until the configuration says otherwise", async () => {
    const { cluster, finish } = simulate({ fault, chaos: { dryRun: undefined } });
    expect(await finish()).toMatchObject({ outcome: "DryRun", message: expect.stringContaining("would have been") });
    expect(cluster.writes).toEqual([]);
  });

  it("is refused outside the windows, and by a budget that is spent", async () => {
    expect(await refusalOf({ fault, chaos: { windows: [{ from: "10:00" }] } })).toMatch(/^window/);
    expect(await refusalOf({ fault }, budget(4))).toMatch(/^budget: .*shop\/web allows 0/);
  });

  it("fails and pauses chaos when a guard finds harm", async () => {
    const { sim, world, start, finish } = simulate({ fault, chaos: { guard: ["shop/errors"] } });
    const id = await start();
    await sim.runUntil(() => world.taken.length > 0);
    world.health = "Failed";
    expect((await finish(id)).phase).toBe("Failed");
    expect(world).toMatchObject({
      cordoned: [],
      lease: { holder: undefined, paused: expect.stringContaining("guard") },
    });
  });

  it("fails, pauses chaos and keeps the lock when a pod is not replaced", async () => {
    const { world, finish } = simulate({ fault, chaos: { recoveryTimeout: "2m" } });
    budget(1)(world);
    world.takes.podStart = Infinity;
    expect(await finish()).toMatchObject({ phase: "Failed", outcome: "NotRecovered" });
    expect(world).toMatchObject({
      cordoned: [],
      marked: [],
      lease: { holder: expect.any(String), paused: expect.any(String) },
    });
  });

  it("starts the cool-down", async () => {
    const { start, finish } = simulate({ fault });
    expect((await finish()).phase).toBe("Successful");
    expect((await finish(await start("b"))).refusals).toMatchObject([{ check: "cool-down" }]);
  });
});

describe("the fault pods", () => {
  it.each([
    [{}, 1, undefined],
    [{ count: 3, graceful: false }, 3, 1],
    [{ count: "74%" }, 2, undefined],
    [{ count: "1%" }, 1, undefined],
  ])("with %j kills %d of 4, and touches no node", async (entry, count, gracePeriod) => {
    const { sim, world, cluster, finish } = simulate({ fault: "pods", entry });
    budget(1)(world);
    const status = await finish();
    expect(status.message).toMatch(
      new RegExp(`^recovered from the loss of ${count} pods? of shop/deployment/web in \\ds`),
    );
    expect(eventsOf(status)).toBe("Chosen Locked Killed Recovered Unlocked");
    expect(world.taken).toMatchObject(Array(count).fill({ gracePeriod }));
    expect(cluster.writes.filter(({ what }) => what === "Node")).toEqual([]);
    expect(sim.events[0]).toMatchObject({
      detailType: "Drill Killed",
      detail: { data: { fault: "pods", workload: "shop/deployment/web" } },
    });
  });

  it.each<[Scenario, Edit, RegExp]>([
    [{ entry: { count: 4 } }, budget(0), /^replicas: .*has 4 pods, so killing 4 would leave none/],
    [{ groups: ["a"], size: 1, entry: { count: "50%" } }, budget(0), /^replicas: .*has 1 pod/],
    [{ entry: { pods: "shop/deploy/wob" } }, budget(0), /^select: no pod belongs to shop\/deployment\/wob/],
    [{ entry: { count: 2 } }, budget(3), /^budget: .*allows 1 disruption, and the drill would kill 2/],
    [{}, every(PODS, UNREADY, "web-2"), /^whole: .*web-2 is not Ready/],
    [{}, every(PODS, KEEP), /^protected/],
  ])("is refused for %j: %#", async (scenario, edit, expected) =>
    expect(await refusalOf({ fault: "pods", ...scenario }, edit)).toMatch(expected),
  );

  it("spares the last Ready pod, if the others fail after the checks", async () => {
    const { world, cluster, reach, finish, statusOf } = simulate({ fault: "pods", chaos: { recoveryTimeout: "1m" } });
    const id = await reach("killing");
    for (const { metadata } of cluster.all(PODS))
      if (metadata.uid !== statusOf(id).pods[0].uid) cluster.edit(PODS, metadata, UNREADY);
    expect((await finish(id)).message).toContain("no other pod of shop/deployment/web is Ready");
    expect(world.taken).toEqual([]);
  });

  it("takes no other pod in place of one that has gone", async () => {
    const { world, cluster, reach, finish, statusOf } = simulate({ fault: "pods" });
    const id = await reach("checking");
    cluster.remove(PODS, statusOf(id).pods[0]);
    expect((await finish(id)).message).toBe("refused: a chosen pod has been replaced meanwhile");
    expect(world.taken).toEqual([]);
  });

  it("cannot be given a node", async () => {
    const { start, finish } = simulate({ fault: "pods" });
    expect((await finish(await start("a", "prod", { select: { node: "a-1" } }))).refusals).toMatchObject([
      { check: "select" },
    ]);
  });
});

describe("the fault terminate", () => {
  it.each(POOL_KINDS)("removes a machine of a %s pool with no drain", async (kind) => {
    const { world, finish } = simulate({ fault: "terminate", kind });
    const status = await finish();
    expect(status.message).toMatch(/^recovered in \d+s from the loss of node a-\d and its 1 pod, with no notice/);
    expect(eventsOf(status)).toBe("Chosen Locked Cordoned Removed Recovered Unlocked");
    expect(world).toMatchObject({ evicted: [], taken: [{ gracePeriod: 1 }], removed: { length: 1 }, broken: [] });
  });

  it.each([false, true])("drains for the notice, and then goes on (a budget blocks the drain: %s)", async (blocked) => {
    const { world, finish } = simulate({ fault: "terminate", entry: { notice: "2m" } });
    world.blocksEvictions = blocked;
    const status = await finish();
    expect(status.phase).toBe("Successful");
    expect(secondsBetween(status, "Cordoned", "Removed")).toSatisfy(
      (seconds: number) => seconds >= 120 && seconds < 130,
    );
    expect(world).toMatchObject({ taken: [{ gracePeriod: blocked ? 1 : undefined }], broken: [] });
  });

  it.each([NODES, PODS])("spares a protected $kind, even one that is marked at the last moment", async (resource) => {
    expect(await refusalOf({ fault: "terminate" }, every(resource, KEEP))).toMatch(/^protected/);
    const { world, reach, finish } = simulate({ fault: "terminate" });
    const id = await reach("removing");
    every(resource, KEEP)(world);
    expect((await finish(id)).message).toContain("do-not-disrupt");
    expect(world).toMatchObject({ taken: [], removed: [], cordoned: [] });
  });
});

describe("the fault zone", () => {
  it("drains a zone as its budget allows, keeps the autoscalers off it for the hold, and gives it back", async () => {
    const { world, cluster, reach, finish } = simulate({ fault: "zone", entry: { hold: "10m" } });
    const id = await reach("holding");
    expect(world.cordoned).toEqual(["a-1", "a-3"]);
    expect(cluster.peek(NODES, { name: "a-1" })).toMatchObject(KEEP);
    expect(cluster.all(PODS).map(({ spec }) => spec.nodeName[0])).toEqual(["b", "b", "b", "b"]);
    const status = await finish(id);
    expect(status.message).toMatch(/^did without zone a for 10m, with 2 pods replaced elsewhere in/);
    expect(eventsOf(status)).toBe("Chosen Locked Cordoned Drained Recovered Held Uncordoned Unlocked");
    expect(secondsBetween(status, "Recovered", "Held")).toBeGreaterThanOrEqual(600);
    expect(world).toMatchObject({ cordoned: [], removed: [], broken: [] });
    expect(Object.keys(cluster.peek(NODES, { name: "a-1" }).metadata.annotations)).toEqual(["podless.dev/last-drill"]);
  });

  const pods = (spec: object) => every(PODS, { spec });
  const requests = (cpu: string) => ({ name: "app", resources: { requests: { cpu } } });
  const labelSelector = { matchLabels: { app: "web" } };
  const spread = { topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", labelSelector };
  const volumeIn =
    (...values: string[]): Edit =>
    (world) => {
      const nodeSelectorTerms = [{ matchExpressions: [{ key: ZONE, operator: "In", values }] }];
      const spec = { claimRef: { namespace: "shop", name: "data" }, nodeAffinity: { required: { nodeSelectorTerms } } };
      world.cluster.put(PERSISTENT_VOLUMES, { metadata: { name: "pv-1" }, spec });
      pods({ volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] })(world);
    };

  it.each<[string, Edit, RegExp]>([
    ["too little CPU", pods({ containers: [requests("2100m")] }), /^capacity: .*web-2: none has enough cpu free/],
    ["a large init container", pods({ initContainers: [requests("3")] }), /enough cpu/],
    [
      "a sidecar",
      pods({ containers: [requests("2")], initContainers: [{ ...requests("1m"), restartPolicy: "Always" }] }),
      /enough cpu/,
    ],
    ["room for one pod of two", every(NODES, { status: { allocatable: { pods: "1" } } }), /as many pods as it may/],
    ["a node selector", pods({ nodeSelector: { [ZONE]: "a" } }), /^capacity: .*node selector/],
    ["taints", every(NODES, { spec: { taints: [{ key: "gpu", effect: "NoSchedule" }] } }, "b"), /taints/],
    ["cordons in the other zone", every(NODES, { spec: { unschedulable: true } }, "b"), /none takes pods/],
    [
      "anti-affinity",
      pods({
        affinity: {
          podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: ZONE, labelSelector }] },
        },
      }),
      /anti-affinity/,
    ],
    ["a hard spread over zones", pods({ topologySpreadConstraints: [spread] }), /topology spread/],
    ["a volume in the zone", volumeIn("a"), /^volume: pod shop\/web-2 is bound to the zone by the volume pv-1/],
    ["one protected node", every(NODES, KEEP, "a-3"), /^protected: node a-3/],
    ["one protected pod", every(PODS, KEEP, "web-4"), /^protected: pod shop\/web-4/],
    ["a node that is not Ready", every(NODES, UNREADY, "a-1"), /^whole: the zone is not whole/],
    ["no pods", every(PODS, { status: { phase: "Succeeded" } }), /^empty/],
    ["no such zone", every(NODES, { metadata: { labels: { [ZONE]: null } } }), /^select: no worker node is in zone a/],
  ])("is refused for %s", async (_, edit, expected) =>
    expect(await refusalOf({ fault: "zone" }, edit)).toMatch(expected),
  );

  it("is refused while a configured pool in the zone is frozen", async () => {
    const chaos = { groups: [{ zone: "a" }, { karpenter: "a", name: "pool" }] };
    const freeze = every(NODE_POOLS, { spec: { disruption: { budgets: [{ nodes: "0" }] } } });
    expect(await refusalOf({ fault: "zone", chaos }, freeze)).toMatch(/^freeze/);
  });

  it.each<[string, Edit]>([
    ["just enough CPU", pods({ containers: [requests("2")] })],
    ["a spread that honours taints", pods({ topologySpreadConstraints: [{ ...spread, nodeTaintsPolicy: "Honor" }] })],
    ["a regional volume", volumeIn("a", "b")],
  ])("is allowed with %s", async (_, edit) => {
    const simulation = simulate({ fault: "zone" });
    edit(simulation.world);
    expect((await simulation.plan())[0]!.refusals).toEqual([]);
  });

  it.each(["draining", "rescheduling", "holding", "confirming"])(
    "gives the zone back within seconds of a pause while %s",
    async (stage) => {
      const { sim, world, cluster, reach } = simulate({
        fault: "zone",
        entry: { hold: "1m" },
        chaos: { guard: ["shop/errors"] },
      });
      await reach(stage);
      await pause(cluster, "an incident", sim.now());
      await sim.runFor(7 * SECOND);
      expect(world).toMatchObject({ cordoned: [], marked: [], lease: { holder: undefined } });
    },
  );

  it("does not pass if a new node takes the pods back into the zone, and leaves that node alone", async () => {
    const { sim, world, cluster, reach, finish } = simulate({ fault: "zone" });
    const id = await reach("holding");
    const node = nodeObject("karpenter", "a", "a-new");
    node.metadata.labels[ZONE] = "a";
    cluster.put(NODES, node);
    await sim.runFor(MINUTE);
    expect(world.cordoned).toEqual(["a-1", "a-3"]);
    cluster.put(PODS, deploymentPod("web", "back", "a-new"));
    expect(await finish(id)).toMatchObject({
      phase: "Inconclusive",
      message: expect.stringContaining("new node a-new"),
    });
    expect(world.cordoned).toEqual([]);
  });

  it("does not pass if podless was down for the hold", async () => {
    const { sim, reach, replay } = simulate({ fault: "zone" });
    const held = sim.run(await reach("holding"))!;
    sim.clock.now += 60 * MINUTE;
    const { status } = await replay(held);
    expect(status.progress).toMatchObject({ stage: "releasing", ending: { phase: "Inconclusive" } });
  });

  it("fails if the workload does not last through the hold", async () => {
    const { world, reach, finish } = simulate({ fault: "zone" });
    const id = await reach("holding");
    every(PODS, UNREADY)(world);
    expect(await finish(id)).toMatchObject({ phase: "Failed", outcome: "NotRecovered" });
    expect(world.cordoned).toEqual([]);
  });
});
