import { beforeAll, expect, it } from "vitest";
import { providerOf } from "../../../../functions/analysis/providers/providers.ts";
import { MINUTE, SECOND } from "../../../../shared/base/time.ts";
import { isVerdict } from "../../../../shared/kinds/run.ts";
import { ANALYSIS_RUNS, JOBS } from "../../../../shared/kubernetes/resources.ts";
import { forSeeds } from "../../../simulation/simulation.ts";
import { jobMetric, web, world } from "../world.ts";
import { playArgo } from "./played-argo.ts";

const PATIENT = { consecutiveErrorLimit: 50 };

// Loading takes real time, which would make the first seed's history depend on the machine.
beforeAll(() => Promise.all([providerOf(web("a").provider), providerOf(jobMetric("a").provider)]));

it("promotes only on a whole analysis, whatever an operator aborts, retries and deploys", async () => {
  let promotions = 0;
  await forSeeds(120, async (seed) => {
    const isBad = (revision: number) => (seed + revision) % 2 === 0;
    const answer = ({ metric }: any) => Number(!isBad(Number(metric.slice(1))));
    const { sim, cluster } = world({ seed, ticks: true, feed: seed % 3 === 0, faultRate: 0.03, answer });
    const argo = playArgo(sim, cluster, (revision) => ({
      metrics: [web(`r${revision}`, { initialDelay: "20s", interval: "20s", count: 2, ...PATIENT })],
    }));
    argo.fetchFails = () => sim.random() < 0.1;
    for (let acts = 0; acts < 3; acts++) {
      await sim.runFor(sim.random() * MINUTE);
      const deploys = sim.random() < 0.3;
      (deploys ? argo.deploy : argo.abort)();
      if (!deploys) sim.after(sim.random() * 20 * SECOND, argo.retry);
    }
    await sim.runFor(20 * SECOND);
    await sim.runUntil(() => sim.settled && cluster.all(ANALYSIS_RUNS).every(({ status }) => isVerdict(status?.phase)));

    sim.checkInvariants();
    for (const { revision, run } of argo.promoted)
      expect([isBad(revision), run.status.metricResults[0]?.successful]).toEqual([false, 2]);
    promotions += argo.promoted.length;
  });
  if (!process.env.SEED) expect(promotions).toBeGreaterThan(10);
});

it("aborts on a Failed run even if Argo cannot fetch it, and the metric then recovers", async () => {
  let asked = 0;
  const { sim, cluster } = world({ feed: true, answer: () => Number(asked++ > 0) });
  cluster.observers.push(({ after }: any) => {
    let failures = 1;
    if (after?.status?.phase === "Failed" && asked === 1) argo.fetchFails = () => failures-- > 0;
  });
  const argo = playArgo(sim, cluster, () => ({ metrics: [web("a")] }));
  await sim.runFor(MINUTE);
  expect([argo.status().abort, argo.promoted, cluster.all(ANALYSIS_RUNS).length]).toEqual([true, [], 1]);
});

it("gives an object one verdict, from one of two installations that disagree", async () => {
  const winners = new Set();
  await forSeeds(80, async (seed) => {
    const options = { ticks: true, feed: seed % 2 === 0, faultRate: 0.04 };
    const stack = world({ ...options, seed, answer: () => 0 });
    const { cluster, sim, object } = stack;
    const laptop = world({ ...options, seed: ~seed, answer: () => 1, beside: sim, cluster });
    const verdicts = new Set();
    cluster.observers.push(({ after }: any) => isVerdict(after?.status?.phase) && verdicts.add(after.status.phase));
    stack.apply("canary", { metrics: [web("a", { interval: "20s", count: 2, ...PATIENT })] });
    await sim.runUntil(() => verdicts.size > 0 && sim.settled && laptop.sim.settled);
    await sim.runFor(2 * MINUTE);

    const { phase } = object("canary").status;
    const [winner, loser] = phase === "Failed" ? [stack, laptop] : [laptop, stack];
    expect([[...verdicts], loser.asked, loser.sim.events]).toEqual([[phase], [], []]);
    winner.sim.checkInvariants();
    winners.add(phase);
  });
  if (!process.env.SEED) expect(winners.size).toBe(2);
});

it("lets the first Job decide, though replies are lost, and never one that was put in its place", () =>
  forSeeds(120, async (seed) => {
    const { sim, cluster, finish } = world({ seed, faultRate: 0.1 });
    const ending = (type: string) => ({ status: { conditions: [{ type, status: "True" }] } });
    const replaces = seed % 2 === 0;
    let made = 0;
    let isOurs = true;
    cluster.observers.push(({ resource, before, after }: any) => {
      if (resource !== JOBS || before || !isOurs) return;
      // Every later Job would pass the first half of the seeds, and every replacement the second.
      const outcome = made++ > 0 && !replaces ? "Complete" : "Failed";
      sim.after(30 * SECOND, () => {
        // A run that has ended meanwhile has deleted it.
        if (!cluster.peek(JOBS, after.metadata)) return;
        const known = sim.runs("AnalysisRun")[0]!.status.metricResults?.[0]?.measurements.at(-1).metadata?.["job-uid"];
        if (!replaces || known !== after.metadata.uid) return cluster.edit(JOBS, after.metadata, ending(outcome));
        isOurs = false;
        cluster.put(JOBS, { ...after, metadata: { ...after.metadata, uid: undefined }, ...ending("Complete") });
        isOurs = true;
      });
    });
    const { phase } = await finish({ metrics: [jobMetric("smoke", { consecutiveErrorLimit: 2 })] });
    sim.checkInvariants();
    expect(phase).not.toBe("Successful");
    if (!replaces) expect(made).toBeLessThanOrEqual(1);
  }));
