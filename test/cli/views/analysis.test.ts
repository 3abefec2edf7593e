import { describe, expect, it } from "vitest";
import { analysisView, shortValue, sparkline } from "../../../cli/views/analysis.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { web, world } from "../../functions/analysis/world.ts";

describe("the analysis view", () => {
  it("shows each metric's value, tally, trend and next measurement, and at the end what was cut short", async () => {
    const values = [1, 8, 0, 0];
    const { sim, start, id } = world({ answer: ({ metric }) => (metric === "rate" ? values.shift() : 2) });
    await start({
      metrics: [
        web("rate", { interval: "10s", count: 5, failureLimit: 1 }),
        web("latency", { interval: "1m" }),
        web("trial", { initialDelay: "5m" }),
      ],
      dryRun: [{ metricName: "trial" }],
    });
    await sim.runFor(25 * SECOND);
    const midway = sim.run(id)!;
    expect(analysisView.frame(midway, sim.now(), new Map())).toEqual([
      "METRIC           PHASE    VALUE  TAKEN  TALLY  TREND  NEXT",
      "rate             Running  0      3/5    2✔ 1✖  ▂█▁    6s",
      "latency          Running  2      1      1✔     ▄      36s",
      "trial (dry run)  Pending  -      0/1                  4m36s",
      "",
      "rate was 0, and needs result >= 1",
    ]);

    await sim.runUntil();
    expect(analysisView.frame(sim.run(id)!, sim.now(), new Map())).toEqual([
      "METRIC           PHASE        VALUE  TAKEN  TALLY  TREND",
      "rate             Failed       0      4/5    2✔ 2✖  ▂█▁▁",
      "latency          cut short    2      1      1✔     ▄",
      "trial (dry run)  not started  -      0/1",
    ]);
    expect(analysisView.news(sim.run(id)!, midway)).toEqual(["2030-01-01T00:00:30Z  rate  Failed  0"]);
    expect(analysisView.news(midway, midway)).toEqual([]);
  });

  it("says so when a pass rests on only a part of the reply", async () => {
    const { sim, finish, id } = world({ answer: () => [1, 0] });
    await finish({ metrics: [web("a", { provider: { web: { url: "http://metrics.invalid", jsonPath: "{[*]}" } } })] });
    const warning = "warning: only the first of 2 matches is judged";
    expect(analysisView.frame(sim.run(id)!, sim.now(), new Map()).at(-1)).toBe(`a: ${warning}`);
    expect(analysisView.news(sim.run(id)!, undefined)).toEqual([`2030-01-01T00:00:00Z  a  Successful  1  ${warning}`]);
  });

  it("lets nothing from a file or a provider steer the terminal", async () => {
    const { sim, start, id } = world({ answer: () => new Error("\x1b[2Jboom\nSuccessful") });
    await start({ metrics: [web("a", { name: "\x1b]0;title\x07a\rb" })] });
    await sim.runFor(SECOND);
    const run = sim.run(id)!;
    const lines = [...analysisView.frame(run, sim.now(), new Map()), ...analysisView.news(run, undefined)];
    expect(lines.join("")).toContain("boom Successful");
    expect(lines.join("")).not.toMatch(/\p{Cc}/u);
  });

  it("shortens numbers without rounding them up, and draws only what is a number", () => {
    expect(["[0.99999999999,NaN]", "0.000000123456789", "v1.23456789"].map(shortValue)).toEqual([
      "[0.999999,NaN]",
      "0.000000123456",
      "v1.23456789",
    ]);
    const values = ["[1,9]", "[NaN]", '"ok"', "[1e+01]", undefined];
    expect(sparkline(values.map((value) => ({ phase: "Successful", value, startedAt: "", finishedAt: "" })))).toBe(
      "▁··█·",
    );
  });
});
