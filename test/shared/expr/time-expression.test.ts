import { describe, expect, it } from "vitest";
import { evaluateTime } from "../../../shared/expr/condition.ts";

const NOW = Date.parse("2026-03-01T10:17:42.123Z");

describe("evaluateTime", () => {
  it.each([
    ["now()", "2026-03-01T10:17:42.123Z"],
    ['now() - duration("1h30m")', "2026-03-01T08:47:42.123Z"],
    ['now() - 2 * duration("24h")', "2026-02-27T10:17:42.123Z"],
    ['now().Add(duration("-5m")).Truncate(duration("1m"))', "2026-03-01T10:12:00.000Z"],
    ['date("2024-02-29")', "2024-02-29T00:00:00.000Z"],
    ['date("2023-08-14T10:20:30.5+02:00")', "2023-08-14T08:20:30.500Z"],
    ['date("Mon, 14 Aug 2023 10:00:00 GMT")', "2023-08-14T10:00:00.000Z"],
    ['date("14/08/2023", "02/01/2006")', "2023-08-14T00:00:00.000Z"],
    ['date("2023-08-14 00:00:00", "2006-01-02 15:04:05", "UTC") - duration("1h")', "2023-08-13T23:00:00.000Z"],
    ['date("2023-08-14 12:00", "2006-01-02 15:04", "Europe/Zurich")', "2023-08-14T10:00:00.000Z"],
  ])("reads %s", (text, expected) => {
    expect(new Date(evaluateTime(text, NOW)).toISOString()).toBe(expected);
  });

  it.each([
    ["1", "expected time.Time, but got int"],
    ['now() - "1h"', "mismatched types time.Time and string"],
    ['now() - duration("1d")', 'Did you mean "24h"?'],
    ['date("2023-02-29")', "invalid date"],
    ['date("2023-08-14", "2006-01-02", "Mars/Base")', "unknown time zone"],
    ['date("3PM", "3PM")', "layout is not supported"],
    ["result", "unknown name result"],
    ["default(1, now())", "unknown name default"],
  ])("refuses %s", (text, message) => {
    expect(() => evaluateTime(text, NOW)).toThrow(message);
  });
});
