import { describe, expect, it } from "vitest";
import { NODE_GROUPS } from "../../../functions/chaos/resources.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { recordingLog } from "../../shared/kubernetes/local.ts";
import { simulate, type Scenario } from "./simulate.ts";

function ticking({ chaos, ...scenario }: Scenario) {
  const simulation = simulate({ ...scenario, chaos: { dryRun: true, ...chaos } });
  const log = recordingLog();
  Object.assign(simulation.sim.runtime, { log });
  return {
    ...simulation,
    log,
    /** The groups whose drills a tick starts. */
    async started(at?: number) {
      simulation.tick(at);
      await simulation.sim.runFor(5 * SECOND);
      return simulation.sim.runs("Drill").map(({ id }) => keyOf(id).name);
    },
  };
}

describe("a tick", () => {
  it("starts one drill for a group's minute, however often it is delivered", async () => {
    const { sim, started } = ticking({ groups: ["a"], period: "1m" });
    const minute = sim.now();
    for (const second of [0, 0, 59]) await started(minute + second * SECOND);
    expect(sim.runs("Drill").map(({ id }) => id)).toEqual(["prod/-/Drill/a/20300101T0000Z"]);
  });

  it("starts a cron's drill in the group's time zone, once, even if that minute's own tick is lost", async () => {
    const entry = { schedule: "0 2 * * Mon-Fri", timeZone: "Europe/Berlin" };
    const { sim, started } = ticking({ groups: ["a"], entry, start: Date.parse("2030-01-01T00:58:00Z") });
    for (let minute = 58; minute < 68; minute++) {
      if (minute !== 60) expect(await started(sim.now() - (sim.now() % MINUTE))).toHaveLength(minute < 60 ? 0 : 1);
      await sim.runFor(MINUTE - (sim.now() % MINUTE));
    }
    expect(sim.runs("Drill").map(({ id }) => id)).toEqual(["prod/-/Drill/a/20300101T0100Z"]);
  });

  it.each([
    ["skip", "2030-03-31T00:00:00Z", "20300331T0100Z"],
    ["repeat", "2030-10-27T00:00:00Z", "20301027T0030Z"],
  ])("starts one drill for a time that the clocks %s", async (_, start, occasion) => {
    const chaos = { timeZone: "Europe/Berlin" };
    const { sim } = ticking({
      groups: ["a"],
      entry: { schedule: "30 2 * * *" },
      chaos,
      ticks: true,
      start: Date.parse(start),
    });
    await sim.runFor(180 * MINUTE);
    expect(sim.runs("Drill").map(({ id }) => keyOf(id).occasion)).toEqual([occasion]);
  });

  it('starts nothing for a group whose period is "never", which can still be asked for', async () => {
    const { started, finish } = ticking({ period: "never" });
    expect(await started()).toEqual([]);
    expect((await finish()).outcome).toBe("DryRun");
  });

  it("that is much too late is skipped", async () => {
    const { sim, started, log } = ticking({ period: "1m" });
    expect(await started(sim.now() - 6 * MINUTE)).toEqual([]);
    expect(log.lines).toEqual([expect.stringContaining("came 6m late")]);
  });

  it("on which no roll comes up lists no nodes or pods", async () => {
    const { cluster, started } = ticking({ period: "1000h" });
    expect(await started()).toEqual([]);
    expect(cluster.calls.map(({ verb, what }) => `${verb} ${what}`)).toEqual(["list NodeGroup"]);
  });

  it("on Wednesday skips a Tuesday and Thursday window, and shows the next chance", async () => {
    const windows = [{ days: ["Tue", "Thu"], from: "10:00", to: "16:00", timeZone: "Europe/Berlin" }];
    const { started, log, finish } = ticking({
      groups: ["a"],
      period: "1m",
      start: Date.parse("2030-01-02T11:00:00Z"),
      chaos: { windows },
    });
    const reason = "no window is open; the next chance is Thu 2030-01-03 10:00 Europe/Berlin";
    expect(await started()).toEqual([]);
    expect(log.lines).toEqual([`skipped group "a": ${reason}`]);
    expect((await finish()).message).toBe(`refused: ${reason}`);
  });

  it.each([
    ["0m", '"0m" is under a minute'],
    ["59s", '"59s" is under a minute'],
    ["-1h", '"-1h" is under a minute'],
    ["soon", '"soon" is not a duration, such as "30s" or "1h30m"'],
    [6, '"6" has no unit. Did you mean "6h"?'],
  ])("skips a group whose period is %s, with the reason, and leaves the others alone", async (period, reason) => {
    const { started, log } = ticking({
      chaos: {
        groups: [
          { karpenter: "a", period },
          { karpenter: "b", period: "1m" },
        ],
      },
    });
    expect(await started()).toEqual(["b"]);
    expect(log.lines[0]).toBe(`skipped group "a": its period ${reason}`);
  });

  it("honours the spec.chaos of Deckhouse's NodeGroups", async () => {
    const own = {
      on: { mode: "DrainAndDelete", period: "1m" },
      off: { mode: "Disabled", period: "1m" },
      unset: { period: "1m" },
      slow: { mode: "DrainAndDelete" },
    };
    const simulation = ticking({ kind: "deckhouse", groups: Object.keys(own), chaos: { groups: [] } });
    for (const [name, chaos] of Object.entries(own))
      simulation.cluster.edit(NODE_GROUPS, { name }, { spec: { chaos } });
    expect(await simulation.started()).toEqual(["on"]);
    expect((await simulation.plan()).find(({ group }) => group === "slow")).toMatchObject({
      period: "6h",
      ready: true,
    });
  });
});
