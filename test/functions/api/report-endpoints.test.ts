import { describe, expect, it, vi } from "vitest";
import { reportCsv, reportLines, reportMarkdown } from "../../../cli/views/report.ts";
import { reportEndpoints } from "../../../functions/api/report-endpoints.ts";
import { tallyDrill } from "../../../functions/chaos/tally.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../../shared/base/time.ts";
import { contextFor } from "../../../shared/engine/context.ts";
import { PODS } from "../../../shared/kubernetes/resources.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";
import { NEVER } from "../../shared/kubernetes/local.ts";
import { deploymentPod } from "../chaos/objects.ts";
import { simulate } from "../chaos/simulate.ts";

type Simulation = ReturnType<typeof simulate>;

async function get({ sim }: Simulation, query = "", cluster = "prod"): Promise<any> {
  const request = { method: "GET", path: `/v1/clusters/${cluster}/report`, headers: {}, body: "", caller: "" };
  return dispatch(reportEndpoints(sim.runtime), { ...request, query: new URLSearchParams(query) }, SILENT_LOG);
}

/** From Tuesday 1 January 2030, a drill passes each week, each slower than the last. Then one fails, and chaos is paused. */
async function aMonthOfDrills() {
  const simulation = simulate({ fault: "pods", groups: ["web"], chaos: { recoveryTimeout: "2m" } });
  const { sim, world, cluster, start, finish } = simulation;
  cluster.put(PODS, deploymentPod("cart", "cart-1", "web-1"));
  const times: number[] = [];
  for (const seconds of [10, 20, 40, 80]) {
    world.takes.podStart = seconds * SECOND;
    times.push((await finish(await start("web"))).recoverySeconds);
    await sim.runFor(7 * DAY);
  }
  await finish(await start("web", "prod", { dryRun: true }));
  // The world's budget counts the pod of "cart" too, so it allows this one.
  world.takes.podStart = Infinity;
  for (const group of ["web", "web", "web", "constructor"]) await finish(await start(group));
  return { simulation, times };
}

describe("the report", () => {
  it("sums up a month of drills after every run has expired, with one list for each kind of figure", async () => {
    const { simulation, times } = await aMonthOfDrills();
    const { sim } = simulation;
    sim.store.items.clear();
    await sim.runFor(60 * DAY);
    const [list, read] = [vi.spyOn(sim.records, "list"), vi.spyOn(sim.records, "get")];
    const { body } = await get(simulation);
    expect([list.mock.calls.length, read.mock.calls.length]).toEqual([2, 1]);

    const [first, second, third, fourth] = times as [number, number, number, number];
    expect(body).toMatchObject({
      from: "2029-12-30",
      to: "2030-03-30",
      drills: {
        passed: 4,
        failed: 1,
        refused: 3,
        dryRun: 1,
        inconclusive: 0,
        groups: [
          { group: "constructor", refused: 1, passed: 0 },
          {
            group: "web",
            fault: "pods",
            recovery: {
              medianSeconds: expect.closeTo((second + third) / 2, 0),
              worstSeconds: fourth,
              trendPercent: expect.closeTo(100 * ((third + fourth) / (first + second) - 1), -1),
              weeks: ["2029-12-31", "2030-01-07", "2030-01-14", "2030-01-21"].map((week, index) => ({
                week,
                medianSeconds: times[index],
              })),
            },
          },
        ],
        refusals: [
          { check: "pause", count: 2, latest: expect.stringContaining("no recovery") },
          { check: "lock", count: 2 },
          { check: "group", count: 1 },
        ],
      },
      workloads: { total: 2, neverDrilled: ["shop/deployment/cart"] },
    });
    expect((await get(simulation, "since=67d")).body.drills).toMatchObject({ passed: 1, failed: 1 });
    expect((await get(simulation, "since=66d")).body.drills).toMatchObject({ passed: 0, failed: 1 });
  });

  it("counts a drill once, however often it is mirrored, and whatever fails meanwhile", async () => {
    const simulation = simulate({ seed: 3, faultRate: 0.03, chaos: { dryRun: true } });
    const { sim, start } = simulation;
    for (let drills = 0; drills < 30; drills++) await start();
    await sim.runUntil();
    await sim.runFor(HOUR);
    for (const run of sim.runs("Drill")) await tallyDrill(run, contextFor(sim.runtime, "prod", NEVER));
    const { dryRun, error } = (await get(simulation)).body.drills;
    expect([dryRun > 20, dryRun + error]).toEqual([true, 30]);
  });

  it("lists the workloads every night, and counts none as drilled by a dry run", async () => {
    const start = Date.parse("2030-01-01T03:10:00Z");
    const simulation = simulate({ ticks: true, period: "never", start, chaos: { dryRun: true } });
    expect((await get(simulation)).body.workloads).toBeUndefined();
    await simulation.finish();
    simulation.cluster.put(PODS, deploymentPod("cart", "cart-1", "a-1"));
    expect((await get(simulation)).body.workloads.neverDrilled).toEqual(["shop/deployment/web"]);
    await simulation.sim.runFor(10 * MINUTE);
    expect((await get(simulation)).body.workloads.neverDrilled).toEqual([
      "shop/deployment/cart",
      "shop/deployment/web",
    ]);
  });

  it.each([
    ["since=90", "prod", 400, "has no unit"],
    ["since=461d", "prod", 400, "must be at most 460d"],
    ["", "prd", 404, 'Did you mean "prod"?'],
  ])("refuses %s for the cluster %s", async (query, cluster, status, message) =>
    expect(await get(simulate(), query, cluster)).toMatchObject({
      status,
      body: { message: expect.stringContaining(message) },
    }),
  );

  it("reads as text, Markdown and CSV, in which a cluster's text stays text", async () => {
    const { body } = await get((await aMonthOfDrills()).simulation);
    body.drills.refusals[0].latest = "a | b @team \u001b[31m";
    body.drills.groups[1].recovery.trendPercent = -12;
    body.workloads.neverDrilled.push("=cmd()");

    const text = reportLines(body).join("\n");
    expect(text).toContain("5 drills run: 4 passed, 1 failed, 0 inconclusive, 0 in error. 1 dry run.");
    expect(text).toMatch(/^web +pods +4 +1 +0 +0 +2 +1 +\d+s +1m\d+s +12% faster$/m);
    expect(text).not.toContain("\u001b[31m");
    expect(reportMarkdown(body)).toMatch(/^\| pause \| 2 \| `a ¦ b @team[^|`]*` \|$/m);
    expect(reportCsv([body]).split("\n")).toEqual(
      expect.arrayContaining([
        "cluster,section,name,week,figure,value",
        "prod,drills,web,,passed,4",
        "prod,recovery,web,,trendPercent,-12",
        "prod,workloads,'=cmd(),,neverDrilled,1",
      ]),
    );
  });
});
