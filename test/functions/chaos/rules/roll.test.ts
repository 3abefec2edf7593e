import { describe, expect, it } from "vitest";
import { isDueAt, type ScheduleSeed } from "../../../../functions/chaos/rules/schedule.ts";
import { MINUTE } from "../../../../shared/base/time.ts";

const START = Date.parse("2030-01-01T00:00:00Z");

function firings(dice: ScheduleSeed, periodMinutes: number, count: number) {
  const minutes: number[] = [];
  for (let minute = 0; minutes.length < count; minute++)
    if (isDueAt(dice, periodMinutes * MINUTE, START + minute * MINUTE)) minutes.push(minute);
  return minutes;
}

describe("the roll", () => {
  it.each([1, 1.5, 7])("has a mean gap within a twentieth of a period of %s minutes, over 10,000 firings", (period) => {
    const minutes = firings(["podless", "prod", "default"], period, 10_000);
    expect(Math.abs((minutes.at(-1)! - minutes[0]!) / 9999 / period - 1)).toBeLessThan(0.05);
  });

  it("is the same each time, and another for another seed, cluster or group", () => {
    const dice: ScheduleSeed[] = [
      ["s", "c", "g"],
      ["t", "c", "g"],
      ["s", "d", "g"],
      ["s", "c", "h"],
      ["s", "c", "g"],
    ];
    expect(new Set(dice.map((each) => firings(each, 30, 10).join())).size).toBe(4);
  });
});
