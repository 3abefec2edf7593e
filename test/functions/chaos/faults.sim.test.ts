import { describe, expect, it } from "vitest";
import { pause, resume } from "../../../functions/chaos/lock.ts";
import { NODES, POD_DISRUPTION_BUDGETS } from "../../../shared/kubernetes/resources.ts";
import { POOL_KINDS } from "../../../shared/config/chaos.ts";
import { nodesOf, type FaultName } from "../../../shared/kinds/drill/status.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { simulate } from "./simulate.ts";

/** The keys of a group that the seeds take in turn, and the stages in which trouble may come. */
const VARIANTS: Record<FaultName, { entries: object[]; stages: string[] }> = {
  drain: { entries: [{}], stages: ["cordoning", "draining", "drained", "removing", "recovering"] },
  terminate: {
    entries: [{}, { notice: "5s" }],
    stages: ["cordoning", "reclaiming", "removing", "removing", "recovering"],
  },
  pods: {
    entries: [{}, { count: "50%", graceful: false }],
    stages: ["checking", "checking", "killing", "killing", "recovering"],
  },
  zone: { entries: [{ hold: "5s" }], stages: ["cordoning", "draining", "draining", "rescheduling", "holding"] },
};

/** Ticks and requests race for two groups, while people stop, pause and cordon, and any call may go wrong. */
async function mayhem(fault: FaultName, seed: number) {
  const { entries, stages } = VARIANTS[fault];
  const clusters = seed % 8 === 7 ? ["prod", "test"] : ["prod"];
  const { sim, world, worlds, cluster, start, tick } = simulate({
    seed,
    clusters,
    fault,
    entry: entries[(seed >> 3) % entries.length],
    kind: POOL_KINDS[seed % POOL_KINDS.length],
    faultRate: [0.005, 0.015, 0.03][seed % 3],
    period: "1m",
    // With one cluster, only its Lease keeps two drills apart.
    maxDrills: clusters.length > 1 ? 1 : 5,
    chaos: {
      coolDown: "2m",
      drainTimeout: "2m",
      recoveryTimeout: "3m",
      guardTimeout: "2m",
      guard: seed % 4 === 0 ? ["shop/errors"] : [],
    },
  });
  const chance = (odds: number) => sim.random() < odds;
  const within = (seconds: number) => sim.random() * seconds * SECOND;
  const stopAll = () => Promise.all(sim.runs("Drill").map(({ id }) => sim.stop(id)));
  for (const each of worlds) {
    each.takes = {
      podExit: within(2),
      podStart: within(4),
      machineExit: within(4),
      machineStart: chance(0.1) ? within(170) : within(6),
    };
    if (fault === "pods") {
      each.cluster.edit(POD_DISRUPTION_BUDGETS, { namespace: "shop", name: "web" }, { spec: { minAvailable: 0 } });
      each.updateBudget();
    }
    const slow = ["lock", "cordon", "remove"][Math.floor(sim.random() * 6)];
    each.lag = (write) => (write === slow && chance(0.7) ? within(50) : undefined);
    each.cluster.observers.push(() => {
      if (worlds.filter(({ victims }) => victims.size > 0).length > 1) each.broken.push("the fleet's limit was passed");
    });
  }

  const scheduled = sim.now();
  for (const delay of [0, within(1)]) sim.after(delay, () => tick(scheduled));
  sim.after(within(200), () => start(chance(0.5) ? "a" : "b"));

  // Trouble comes just as a drill enters some stage, which is when a step is in flight.
  const stage = ["locking", ...stages, "none", "none"][Math.floor(sim.random() * 8)];
  let theirCordon: string | undefined;
  const troubles = [
    stopAll,
    stopAll,
    async () => {
      await pause(cluster, "by the test", sim.now());
      // Releasing the lock of a node that is missing would be the person's doing.
      sim.after(within(60), () => world.victims.size === 0 && resume(cluster, { unlock: false }, sim.now()));
    },
    () => {
      world.health = chance(0.5) ? "Failed" : "Error";
      world.blocksEvictions = true;
    },
    () => {
      cluster.refuse = () => "Unreachable";
      sim.after(within(100), () => (cluster.refuse = () => undefined));
    },
    () => {
      const victim = sim.runs("Drill").find(({ status }) => status.progress)?.status.victim;
      const name = victim && nodesOf(victim).at(-1)?.name;
      if (!name || !cluster.peek(NODES, { name }) || world.cordoned.includes(name)) return;
      cluster.edit(NODES, { name: (theirCordon = name) }, { spec: { unschedulable: true } });
    },
  ];
  let trouble = troubles.at(Math.floor(sim.random() * troubles.length));
  sim.store.observers.push(({ run }: any) => {
    if (!trouble || run.status.progress?.stage !== stage) return;
    sim.after(within(chance(0.5) ? 0.3 : 5), trouble);
    trouble = undefined;
  });

  await sim.runFor(200 * SECOND);
  // A tick that is redelivered late can still start a drill.
  do {
    await sim.runUntil();
    // Whatever a dead function had sent has landed by then, and every machine has been replaced.
    await sim.runFor(4 * MINUTE);
  } while (!sim.settled);
  sim.checkInvariants();

  const drills = sim.runs("Drill");
  for (const each of worlds) {
    const own = drills.filter(({ id }) => id.startsWith(each.cluster.name));
    expect(each.broken).toEqual([]);
    expect(each.cordoned, "cordons").toEqual(each === world && theirCordon ? [theirCordon] : []);
    expect(each.marked, "marks").toEqual([]);
    const unrecovered = own.some(({ status }) =>
      status.timeline.some(({ message }: any) => message.includes("no recovery")),
    );
    if (!unrecovered) expect(each.lease.holder, "the lock").toBeUndefined();
    const recorded = own.filter(({ status }) => status.timeline.some(({ event }: any) => event === "Removed"));
    expect(recorded.map(({ status }) => status.victim.node.name).sort(), "removals").toEqual(each.removed.toSorted());
    const takenBy = ({ id }: (typeof own)[number]) =>
      each.taken.filter(({ uid }) => sim.run(id)!.status.pods?.some((pod: any) => pod.uid === uid));
    const planned = own.filter(({ status }) => status.outcome !== "Refused");
    expect(
      each.taken.filter((pod) => !planned.flatMap(takenBy).includes(pod)),
      "unplanned",
    ).toEqual([]);
    // A step that stalls may still evict a planned pod just after an abort, but never under another drill's lock.
    for (const { uid, holder } of each.taken.filter((pod) => pod.holder !== undefined))
      expect(
        takenBy(own.find(({ id }) => holder!.startsWith(`${id}#`))!).map((pod) => pod.uid),
        "overlap",
      ).toContain(uid);
    if (fault === "pods")
      for (const drill of own) expect(takenBy(drill).length).toBeLessThanOrEqual((seed >> 3) % 2 ? 2 : 1);
    const spans = own
      .filter(({ status }) => status.disruptedAt)
      .map(({ status }) => ({
        from: status.disruptedAt,
        to: status.timeline.findLast(({ event }: any) => event === "Recovered" || event === "Aborted")?.at ?? "9",
      }));
    expect(
      spans.filter((a) => spans.some((b) => a !== b && a.from <= b.from && b.from < a.to)),
      "overlaps",
    ).toEqual([]);
    for (const drill of own.filter(({ status }) => status.phase === "Successful")) {
      if (fault === "drain" || fault === "terminate") expect(recorded).toContain(drill);
      if (fault !== "terminate") expect(takenBy(drill)).not.toEqual([]);
      const guards = sim.runs("AnalysisRun").filter(({ parent, stop }) => parent === drill.id && !stop);
      expect(guards.filter(({ status }) => status.phase !== "Successful")).toEqual([]);
    }
  }
  expect(drills.filter(({ startedBy }) => startedBy === "the schedule").length).toBeLessThanOrEqual(
    2 * clusters.length,
  );
  return drills.map(({ status }) => [status.outcome, ...status.timeline.map(({ event }: any) => event)].join(" "));
}

describe("drills, with a crash, stall, duplicate or lost reply possible at every call", () => {
  it.each(["drain", "terminate", "pods", "zone"] as const)(
    "of the fault %s never overlap, take no more than was planned, and leave no node cordoned",
    async (fault) => {
      const histories: string[] = [];
      await forSeeds(1000, async (seed) => void histories.push(...(await mayhem(fault, seed))));
      if (process.env.SEED) return;
      // The checks above would prove little if most drills were refused.
      const count = (pattern: RegExp) => histories.filter((history) => pattern.test(history)).length;
      expect(count(/^Recovered/)).toBeGreaterThan(300);
      expect(count(fault === "pods" ? /Aborted.*Unlocked/ : /Aborted.*Uncordoned/)).toBeGreaterThan(100);
      if (fault === "drain" || fault === "terminate") expect(count(/Aborted Removed/)).toBeGreaterThan(10);
    },
  );
});
