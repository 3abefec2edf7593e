import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isVerdict } from "../../../shared/kinds/run.ts";
import { LEASE } from "../../functions/chaos/lab.ts";
import { budgetObject, nodeObject, podObject, POOL_OBJECTS } from "../../functions/chaos/objects.ts";
import { eventually } from "../../lab/eventually.ts";
import { ref } from "../../lab/kubernetes.ts";
import type { Cluster } from "../cluster.ts";
import type { Snapshot } from "../snapshot.ts";
import type { StoredRun, User } from "../soak.ts";
import { countingMetric } from "./analysis.ts";

const GROUPS = ["blue", "green"];
const SIZE = 3;
const VICTIM = "podless.dev/chaos-victim";
const { pool, machine } = POOL_OBJECTS.karpenter;

/** The fleet has room for more, so only the Lease keeps the two groups' drills apart. */
export const FLEET = { maxDrills: 5 };
export const CHAOS = {
  dryRun: false,
  groups: GROUPS.map((karpenter) => ({ karpenter, period: "1000000h" })),
  guard: ["drills/guard"],
};

let serial = 0;

async function add(kube: Cluster, { status, ...object }: any) {
  await kube.insist(() => kube.apply(object));
  await kube.insist(() => kube.patchStatus(object, status));
}

/** Plays Karpenter, the kubelet and a ReplicaSet for one group. */
async function tend(kube: Cluster, group: string) {
  const claims = (await kube.list("karpenter.sh/v1", "NodeClaim")).filter(({ metadata }) =>
    metadata.name.includes(group),
  );
  for (const claim of claims.filter(({ metadata }) => metadata.deletionTimestamp)) {
    await kube.delete(ref("v1", "Node", claim.status.nodeName));
    await kube.patch(claim, { metadata: { finalizers: null } });
  }
  for (let count = claims.length; count < SIZE; count++) {
    const name = `${group}-${++serial}`;
    await add(kube, machine(group, name));
    await add(kube, nodeObject("karpenter", group, name));
  }

  const pods = (await kube.list("v1", "Pod", "shop")).filter(({ metadata }) => metadata.labels?.app === group);
  for (const pod of pods.filter(({ metadata }) => metadata.deletionTimestamp)) await kube.delete(pod);
  const load = ({ metadata }: any) => pods.filter(({ spec }) => spec.nodeName === metadata.name).length;
  const [emptiest] = (await kube.list("v1", "Node"))
    .filter(({ metadata, spec }) => metadata.name.startsWith(group) && !spec.unschedulable)
    .sort((a, b) => load(a) - load(b));
  if (pods.length < SIZE) await add(kube, podObject(group, `${group}-pod-${++serial}`, emptiest.metadata.name));
}

/** The cool-down is at least two minutes, which would leave time for one drill. */
async function endCoolDown(kube: Cluster) {
  const lease = await kube.get(LEASE);
  if (lease?.metadata.annotations?.["podless.dev/cooling-since"])
    await kube.patch(LEASE, { metadata: { annotations: { "podless.dev/cooling-since": null } } });
}

const has = ({ status }: StoredRun, event: string) => status.timeline.some((moment: any) => moment.event === event);

function checkNodes({ nodeHistory, runs }: Snapshot) {
  const [present, cordoned, removed] = [new Set<string>(), new Set<string>(), [] as string[]];
  for (const { type, object } of nodeHistory) {
    const { name, annotations = {} } = object.metadata;
    const wasCordoned = cordoned.delete(name);
    present.add(name);
    if (type === "DELETED") {
      assert(wasCordoned, `node ${name} was removed without a cordon`);
      present.delete(name);
      removed.push(name);
    } else if (object.spec.unschedulable || VICTIM in annotations) {
      assert(
        cordoned.size === 0 && present.size === GROUPS.length * SIZE,
        `node ${name} was taken while another was out`,
      );
      cordoned.add(name);
    }
  }
  assert.equal(cordoned.size, 0, `node ${[...cordoned].join()} is left cordoned or marked`);
  const recorded = runs("Drill").filter((drill) => has(drill, "Removed"));
  assert.deepEqual(removed.sort(), recorded.map(({ status }) => status.victim.node.name).sort());
}

/** Starts a drill of each group at once, and now and then stops whichever cordons its node. */
export const driller: User = {
  async prepare({ kube, counterUrl }) {
    const spec = { metrics: [countingMetric(`${counterUrl}/guard`, { count: 1 })] };
    await kube.apply({ ...ref("argoproj.io/v1alpha1", "AnalysisTemplate", "drills/guard"), spec });
    for (const group of GROUPS) {
      await add(kube, pool(group, SIZE));
      await kube.apply(budgetObject(group, 1));
      for (let round = 0; round < SIZE; round++) await tend(kube, group);
      kube.control(() => tend(kube, group));
    }
    kube.control(() => endCoolDown(kube));
  },
  everySeconds: 2,
  oneAtATime: true,

  async errand({ served, ledger }, name, dice) {
    const stopAfter = dice.chance(0.4) ? dice.between(0, 4000) : undefined;
    async function drill(group: string) {
      const id = await served.request("fleet/-", "Drill", `${name}-${group}`, { group });
      const run = (): StoredRun => ledger.latest.get(id)!.run;
      const until = (check: () => boolean) => eventually(check, { what: `${id} to go on`, timeoutMs: 360_000 });
      await until(() => has(run(), "Cordoned") || isVerdict(run().status.phase));
      if (stopAfter !== undefined && has(run(), "Cordoned"))
        await sleep(stopAfter).then(() => served.call("POST", `/v1/runs/${id}/stop`));
      await until(() => isVerdict(run().status.phase) && !run().status.progress);
    }
    await Promise.all(GROUPS.map(drill));

    return ({ only }) => {
      for (const { id, status, stop } of GROUPS.map((group) => only("Drill", `${name}-${group}`))) {
        // An intent lapses after a minute, which is how a drill that has lost its wake ends.
        const lapsed = /the stage "\w+" did not end/.test(status.message);
        const isRight =
          status.outcome === "Aborted" ? (stop ?? lapsed) : ["Recovered", "Refused"].includes(status.outcome);
        assert(isRight, `${id} ended as ${status.outcome}: ${status.message}`);
      }
    };
  },

  async check(snapshot) {
    checkNodes(snapshot);
    const { spec, metadata } = await snapshot.kube.get(LEASE);
    assert.deepEqual([spec.holderIdentity, metadata.annotations?.["podless.dev/paused"]], [undefined, undefined]);
    assert(
      snapshot.runs("Drill").some((drill) => has(drill, "Cordoned")),
      "no drill got as far as a node",
    );
  },
};
