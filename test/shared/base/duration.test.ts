import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { durationText, formatDuration, InvalidDuration, parseDuration } from "../../../shared/base/time.ts";

describe("a Go duration", () => {
  it.each([
    ["0", 0],
    ["1h30m", 5_400_000],
    ["1.5s", 1500],
    [".5m", 30_000],
    ["1.s", 1000],
    ["-2ms", -2],
    ["+1000µs", 1],
  ])("%s is %d ms", (text, milliseconds) => expect(parseDuration(text)).toBe(milliseconds));

  it.each([
    ["", 'time: invalid duration ""'],
    ["s", 'time: invalid duration "s"'],
    ["30", 'time: missing unit in duration "30"'],
    ["1.2.3s", 'time: missing unit in duration "1.2.3s"'],
    ["1d", 'time: unknown unit "d" in duration "1d"'],
    ["1h 5m", 'time: unknown unit "h " in duration "1h 5m"'],
    ["9999999h", 'time: invalid duration "9999999h"'],
  ])("%j is refused in Go's words", (text, message) => expect(() => parseDuration(text)).toThrow(message));

  it("is a finite number or our own error, whatever the text", () => {
    const text = fc
      .array(fc.constantFrom(..."0 1 9 . - + h m s ms d e µ constructor".split(" "), " "))
      .map((parts) => parts.join(""));
    const property = fc.property(text, (given) => {
      try {
        return Number.isFinite(parseDuration(given));
      } catch (error) {
        return error instanceof InvalidDuration;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe("our own durations", () => {
  it("have days, and must be positive and have a unit", () => {
    const complaint = (value: unknown) => durationText.safeParse(value).error?.issues[0]?.message;
    expect(complaint("7d")).toBeUndefined();
    expect(complaint(30)).toBe('"30" has no unit. Did you mean "30s"?');
    expect(complaint("0s")).toBe('"0s" must be longer than zero');
  });

  it("print in their two largest units", () => {
    expect([350, 42_000, 3_900_000, 3_601_000, 90_000_000, -5000].map(formatDuration)).toEqual([
      "350ms",
      "42s",
      "1h5m",
      "1h",
      "1d1h",
      "-5s",
    ]);
  });
});
