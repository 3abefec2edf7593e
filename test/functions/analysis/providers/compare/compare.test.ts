import { describe, expect, it } from "vitest";
import { retryAfterOf } from "../../../../../functions/analysis/providers/providers.ts";
import { failureOf, serve } from "../../../../shared/egress/caller.ts";
import { measure, providerFor } from "../measuring.ts";

const plugin = (config: object) => ({ plugin: { "podless/compare": { direction: "increase", ...config } } });
const around = (centre: number, length = 30) => Array.from({ length }, (_, index) => centre + (index % 5) - 2);

async function compare(canary: unknown, baseline: unknown, settings = {}) {
  const { url } = await serve(() => ({ json: { canary, baseline } }));
  const side = (name: string) => ({ web: { url, jsonPath: `{.${name}}` } });
  return measure(plugin({ canary: side("canary"), baseline: side("baseline"), ...settings }));
}

describe("podless/compare", () => {
  it.each([
    [110, {}, "Failed"],
    [100, {}, "Successful"],
    [90, {}, "Successful"],
    [90, { direction: "decrease" }, "Failed"],
    [110, { direction: "decrease" }, "Successful"],
    [90, { direction: "either" }, "Failed"],
    [110, { minEffect: 10 }, "Failed"],
    [110, { minEffect: 10.5 }, "Successful"],
    [110, { minEffect: "9%" }, "Failed"],
    [110, { minEffect: "11%" }, "Successful"],
    [101, { significance: 0.05 }, "Failed"],
    [101, { significance: 0.001 }, "Successful"],
    [110, { minSamples: 31 }, "Inconclusive"],
  ])("takes a canary around %d, against 100, with %j for %s", async (centre, settings, phase) => {
    expect((await compare(around(centre), around(100), settings)).phase).toBe(phase);
  });

  it("says what it found", async () => {
    expect(await compare(around(110), around(100))).toMatchObject({
      value: "10",
      message: expect.stringMatching(
        /^the canary is worse: median 110 against 100, mean 110 against 100, p = 1\.\d+e-11$/,
      ),
      metadata: { canarySamples: "30", baselineSamples: "30", u: "900" },
    });
  });

  it("sees errors that leave the median at zero, and a shift that one wild sample hides from the mean", async () => {
    const errors = around(0).map((value) => (value > 0 ? 0.2 : 0));
    expect((await compare(errors, Array(30).fill(0), { minEffect: 0.01 })).phase).toBe("Failed");
    expect((await compare(errors, Array(30).fill(0), { minEffect: "50%" })).phase).toBe("Failed");
    expect((await compare(around(150), [...around(100), 1e6], { minEffect: "10%" })).phase).toBe("Failed");
  });

  it("does not pass on samples so few that nothing could fail", async () => {
    const outcome = await compare([500, 600, 700], [1, 2, 3], { minSamples: 1 });
    expect(outcome).toMatchObject({
      phase: "Inconclusive",
      message: expect.stringContaining("too few to show any change"),
    });
  });

  it("does not count gaps as samples, and says no data only of a canary that has none", async () => {
    expect(await compare([...around(100, 19), null], around(100))).toMatchObject({
      phase: "Inconclusive",
      noData: false,
    });
    expect(await compare([], around(100))).toMatchObject({ phase: "Inconclusive", noData: true });
    expect(await compare(around(100), [])).toMatchObject({ phase: "Inconclusive", noData: false });
  });

  it("names the side that went wrong, and passes on a request to wait", async () => {
    await expect(compare(around(100), 100)).rejects.toThrow(
      "podless/compare: baseline: web must give one list of numbers",
    );
    const { url } = await serve(() => ({ status: 429, headers: { "retry-after": "9" } }));
    const error = await failureOf(compare(around(100), around(100), { canary: { web: { url } } }));
    expect([error.message, retryAfterOf(error)]).toEqual([
      expect.stringContaining("canary: web: received non 2xx"),
      9000,
    ]);
  });

  it.each([
    [{ direction: "up" }, "direction: must be the change that is bad"],
    [{ direction: null }, "direction: is required"],
    [{ minEffect: -1 }, "minEffect: must be an amount"],
    [{ minEfect: 1 }, 'Did you mean "minEffect"?'],
    [{ significance: 0.95 }, "significance: must be a probability"],
    [{ significance: "0.0" }, "significance: must be a probability"],
    [{ minSamples: 0 }, "minSamples: must be a whole number above zero"],
    [{ canary: {} }, "canary: must have exactly one provider"],
    [{ canary: { job: {} } }, 'unknown field "job"'],
    [{ minEffect: "{{args.left}}" }, "a setting still has {{ in it"],
  ])("refuses %j", async (settings, message) => {
    await expect(compare(around(100), around(100), settings)).rejects.toThrow(message);
  });

  it("has history only if both sides do", async () => {
    const [past, present] = [{ prometheus: {} }, { web: { url: "u" } }];
    expect((await providerFor(plugin({ canary: past, baseline: past }))).history).toBe(true);
    expect((await providerFor(plugin({ canary: past, baseline: present }))).history).toBe(false);
  });
});
