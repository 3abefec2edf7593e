import { describe, expect, it } from "vitest";
import { HOUR } from "../../../shared/base/time.ts";
import cases from "../../fixtures/cases/assess.json" with { type: "json" };
import { prometheus, vector, world } from "./world.ts";

describe("a metric gets the phase that Argo Rollouts gives it", () => {
  it.each<any>(cases)("$name", async ({ metric, results, expectedPhase, expectedMeasurements, expectedMessage }) => {
    // JSON has no NaN, so for those cases the numbers come from Prometheus.
    const hasNaN = JSON.stringify(results).includes("$float");
    const provider = hasNaN ? prometheus("m").provider : metric.provider;
    const replies = results.map((result: any) => {
      if (result === "error") return new Error("provider fault");
      return hasNaN ? vector(...result.map(({ $float }: any) => $float)) : result;
    });
    const { sim, start, status } = world({ answer: () => replies.shift() });
    const taken = () => (status().metricResults?.[0]?.count ?? 0) + (status().metricResults?.[0]?.error ?? 0);

    await start({ metrics: [{ ...metric, provider }] });
    await sim.runUntil(() => sim.settled || taken() === results.length, 24 * HOUR);

    expect({ phase: status().phase, taken: taken() }).toEqual({ phase: expectedPhase, taken: expectedMeasurements });
    if (expectedMessage) expect(status().message).toBe(expectedMessage);
  });
});
