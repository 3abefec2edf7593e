import { describe, expect, it } from "vitest";
import { windowRefusal } from "../../../../functions/chaos/rules/schedule.ts";
import { chaosConfig } from "../../../../shared/config/chaos.ts";

const OFFICE = { days: ["Tue", "Thu"], from: "10:00", to: "16:00", timeZone: "Europe/Berlin" };
const NIGHT = { days: ["Fri"], from: "22:00", to: "2:00" };

describe("windows", () => {
  it.each<[string, object, string, string | undefined]>([
    ["are always open by default", {}, "2030-01-02T03:00Z", undefined],
    ["open on the minute", { windows: [OFFICE] }, "2030-01-01T09:00Z", undefined],
    ["close on the minute", { windows: [OFFICE] }, "2030-01-01T15:00Z", "Thu 2030-01-03 10:00 Europe/Berlin"],
    [
      "are closed before they open",
      { windows: [OFFICE] },
      "2030-01-01T08:59:30Z",
      "Tue 2030-01-01 10:00 Europe/Berlin",
    ],
    ["follow summer time", { windows: [OFFICE] }, "2030-07-02T08:00Z", undefined],
    [
      "take the day from their own zone",
      { windows: [{ days: ["Wed"], timeZone: "Pacific/Auckland" }] },
      "2030-01-01T12:00Z",
      undefined,
    ],
    [
      "take the common zone",
      { timeZone: "Asia/Kathmandu", windows: [{ from: "10:00" }] },
      "2030-01-01T04:14Z",
      "Tue 2030-01-01 10:00 Asia/Kathmandu",
    ],
    [
      "work west of Greenwich",
      { timeZone: "America/St_Johns", windows: [{ from: "10:00", to: "10:01" }] },
      "2030-01-01T13:30Z",
      undefined,
    ],
    ["may pass midnight", { windows: [NIGHT] }, "2030-01-05T01:59Z", undefined],
    ["belong to the day on which they open", { windows: [NIGHT] }, "2030-01-04T01:00Z", "Fri 2030-01-04 22:00 UTC"],
    ["add up", { windows: [OFFICE, NIGHT] }, "2030-01-04T23:00Z", undefined],
    [
      "skip an hour that the clocks skip",
      { timeZone: "Europe/Berlin", windows: [{ from: "02:00", to: "03:00" }] },
      "2030-03-31T00:30Z",
      "Mon 2030-04-01 02:00 Europe/Berlin",
    ],
    [
      "stay closed on an excluded date",
      { windows: [OFFICE], excludeDates: ["2030-01-01"] },
      "2030-01-01T10:00Z",
      "Thu 2030-01-03 10:00 Europe/Berlin",
    ],
    [
      "stay closed through a range of dates, by the local calendar",
      { timeZone: "Asia/Tokyo", excludeDates: [{ from: "2030-01-02", to: "2030-01-04" }] },
      "2030-01-01T15:00Z",
      "Sat 2030-01-05 00:00 Asia/Tokyo",
    ],
  ])("%s", (_, calendar, at, nextChance) => {
    expect(windowRefusal(chaosConfig.parse(calendar), Date.parse(at))?.message.split("the next chance is ")[1]).toBe(
      nextChance,
    );
  });

  it("say so when no chance is in sight", () => {
    const calendar = chaosConfig.parse({ excludeDates: [{ from: "2030-01-01", to: "2031-01-01" }] });
    expect(windowRefusal(calendar, Date.parse("2030-01-01"))?.message).toBe(
      "the date is excluded; there is no chance within 120 days",
    );
  });
});
