import { describe, expect, it } from "vitest";
import { HOUR } from "../../../shared/units/time.ts";
import cases from "../../fixtures/cases/assess.json" with { type: "json" };
import { prometheus, world } from "./world.ts";

describe("a metric gets the phase that Argo Rollouts gives it", () => {
  it.each<any>(cases)("$name", async ({ metric, results, expectedPhase, expectedMeasurements, expectedMessage }) => {
    // JSON has no NaN, so for those cases the number comes from Prometheus.
    const scalars = results.some((result: any) => result?.$float);
    const provider = scalars ? prometheus("m").provider : metric.provider;
    const replies = results.map((result: any) => {
      if (result === "error") return new Error("provider fault");
      const data = { resultType: "scalar", result: [0, String(result?.$float ?? result)] };
      return scalars ? { status: "success", data } : result;
    });
    const { sim, start, status } = world({ answer: () => replies.shift() });
    const taken = () => (status().metricResults?.[0]?.count ?? 0) + (status().metricResults?.[0]?.error ?? 0);

    await start({ metrics: [{ ...metric, provider }] });
    await sim.runUntil(() => sim.settled || taken() === results.length, 24 * HOUR);

    expect({ phase: status().phase, taken: taken() }).toEqual({ phase: expectedPhase, taken: expectedMeasurements });
    if (expectedMessage) expect(status().message).toBe(expectedMessage);
  });
});
