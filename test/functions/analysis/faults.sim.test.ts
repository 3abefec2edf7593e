import { describe, expect, it } from "vitest";
import { providerOf } from "../../../functions/analysis/providers/providers.ts";
import { ANALYSIS_RUNS, EVENTS, JOBS } from "../../../shared/kubernetes/resources.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { putRollout } from "./objects/rollout.ts";
import { jobMetric, web, world } from "./world.ts";

const PATIENT = { consecutiveErrorLimit: 50 };
const taken = (status: any) =>
  (status?.metricResults ?? []).reduce((sum: number, { count = 0, error = 0 }: any) => sum + count + error, 0);

/** A Rollout's run with two web metrics and a Job. Each reply is a number that was never given before. */
async function rolloutRun(seed: number, ticks: boolean) {
  let serial = 0;
  const bad = seed % 3 === 0;
  const { sim, cluster, apply, object } = world({
    seed,
    ticks,
    feed: true,
    faultRate: 0.04,
    answer: ({ metric }) => (bad && metric === "slow" ? -++serial : ++serial),
  });
  const backwards: unknown[] = [];
  cluster.observers.push(({ resource, before, after }: any) => {
    if (resource === ANALYSIS_RUNS && taken(after.status) < taken(before?.status)) backwards.push(after);
    const complete = { status: { conditions: [{ type: "Complete", status: "True" }] } };
    if (resource === JOBS && !before && seed % 5 !== 0) {
      sim.after(20 * SECOND, () => cluster.peek(JOBS, after.metadata) && cluster.edit(JOBS, after.metadata, complete));
    }
  });

  const rollout = putRollout(cluster, "canary");
  const metrics = [
    web("fast", { interval: "10s", count: 4, ...PATIENT }),
    web("slow", { interval: "1m", count: 2, failureLimit: 1, ...PATIENT }),
    jobMetric("smoke", PATIENT),
  ];
  apply("canary", { metrics, measurementRetention: [{ metricName: ".*", limit: 100 }] }, rollout.owned);
  // A change can be lost, and without ticks only another would make up for it.
  for (let touches = 0; sim.runs("AnalysisRun").length === 0; touches++) {
    cluster.edit(ANALYSIS_RUNS, object("canary").metadata, { metadata: { annotations: { touches: `${touches}` } } });
    await sim.runFor(5 * SECOND);
  }
  const { id } = sim.runs("AnalysisRun")[0]!;
  // One Job in five never ends, so only a stop can end its run.
  if (seed % 5 === 0 || sim.random() < 0.2) sim.after(sim.random() * 90 * SECOND, () => sim.stop(id));
  await sim.runUntil();

  sim.checkInvariants();
  const { status, stop } = sim.run(id)!;
  for (const { name, count = 0, error = 0, measurements } of status.metricResults) {
    const values = measurements.flatMap(({ value }: any) => value ?? []);
    expect([count + error, new Set(values).size], "each measurement counts once").toEqual([
      measurements.length,
      values.length,
    ]);
    expect(count).toBeLessThanOrEqual({ fast: 4, slow: 2, smoke: 1 }[name as string]!);
    expect(sim.events.filter(({ detail }) => detail.data?.metric === name)).toHaveLength(1);
  }
  if (stop) expect(status.phase).not.toBe("Successful");
  else expect(status.phase).toBe(bad ? "Failed" : "Successful");
  if (status.phase === "Successful")
    expect(status.metricResults.map(({ successful }: any) => successful)).toEqual([4, 2, 1]);

  expect(backwards, "the mirror went backwards").toEqual([]);
  expect([object("canary").status.phase, taken(object("canary").status)]).toEqual([status.phase, taken(status)]);
  expect(rollout.seen.at(-1), "the Rollout was not woken after the verdict").toBe(status.phase);
  expect(cluster.all(EVENTS)).toHaveLength(status.metricResults.length + 1);
  expect(
    cluster.all(JOBS).filter((job) => !job.status),
    "a Job outlived its run",
  ).toEqual([]);
  return status.phase;
}

describe("an analysis, with a crash, stall, duplicate or lost reply possible at every call", () => {
  it.each([
    ["without ticks", false],
    ["with ticks, and messages lost for good", true],
  ])("counts each measurement once, never passes when stopped, and tells its Rollout, %s", async (_, ticks) => {
    // Loading takes real time, which would make the first seed's history depend on the machine.
    await Promise.all([providerOf(web("a").provider), providerOf(jobMetric("a").provider)]);
    const verdicts = new Set();
    await forSeeds(75, async (seed) => void verdicts.add(await rolloutRun(seed, ticks)));
    if (!process.env.SEED)
      expect([...verdicts]).toEqual(expect.arrayContaining(["Successful", "Failed", "Inconclusive"]));
  });
});
