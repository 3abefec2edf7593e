import { describe, expect, it } from "vitest";
import { cronTimes } from "../../../../functions/chaos/rules/schedule.ts";
import { DAY, MINUTE } from "../../../../shared/base/time.ts";

const YEAR = Date.parse("2030-01-01T00:00:00Z");

describe.each(["Europe/London", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata", "UTC"])(
  "a daily schedule in %s",
  (timeZone) => {
    const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });

    it.each(["00:00", "01:30", "02:15", "23:30"])("at %s fires once on each day of a year", (time) => {
      const [hour, minute] = time.split(":").map(Number);
      const cron = { text: `${minute} ${hour} * * *`, timeZone };
      const times = [...cronTimes(cron, YEAR, YEAR + 365 * DAY)];
      const local = times.map((at) => format.format(at).split(" "));
      expect(new Set(local.map(([date]) => date)).size).toBe(365);
      expect(times).toHaveLength(365);
      // Only a time that the clocks skip is moved.
      expect(local.filter(([, clock]) => clock !== time).length).toBeLessThanOrEqual(1);

      // A tick asks only about its own minute, and must find the same around a change of the clocks.
      for (const at of times.filter((each, index) => index > 0 && (times[index + 1] ?? each + DAY) - each !== DAY)) {
        const ticks = Array.from({ length: 120 }, (_, index) => at + (index - 10) * MINUTE);
        expect(ticks.flatMap((tick) => [...cronTimes(cron, tick - MINUTE, tick)])).toEqual([at]);
      }
    });
  },
);
