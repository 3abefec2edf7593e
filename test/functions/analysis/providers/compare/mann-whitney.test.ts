import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mannWhitney } from "../../../../../functions/analysis/providers/compare/mann-whitney.ts";
import scipy from "./scipy.json" with { type: "json" };

describe("the Mann-Whitney test", () => {
  it.each(scipy.cases)("agrees with SciPy to ten digits: $name", ({ canary, baseline, u, p }) => {
    for (const direction of ["increase", "decrease", "either"] as const) {
      const ours = mannWhitney(canary, baseline, direction);
      expect(ours.u).toBe(u);
      expect(ours.p / p[direction], direction).toBeCloseTo(1, 10);
    }
  });

  it("counts the pairs in which the first sample is higher, and is the same seen from either side", () => {
    const sample = fc.array(fc.constantFrom(-Infinity, -1, -0, 0, 0.5, 2, 3, 4, Infinity), {
      minLength: 1,
      maxLength: 12,
    });
    const property = fc.property(sample, sample, (a, b) => {
      const pairs = a.flatMap((x) => b.map((y): number => (x > y ? 1 : x === y ? 0.5 : 0)));
      const { u, p } = mannWhitney(a, b, "increase");
      expect(u).toBe(pairs.reduce((sum, wins) => sum + wins));
      expect(p).toBeCloseTo(mannWhitney(b, a, "decrease").p, 12);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("stays exact for a few samples against very many", () => {
    const many = Array.from({ length: 20_000 }, (_, index) => index);
    // These lie evenly about the middle of the others.
    const few = [1000.5, 4000.5, 7000.5, 9000.5].flatMap((value) => [value, 19_999 - value]);
    expect(mannWhitney(few, many, "increase").p).toBeCloseTo(0.5, 4);
  });
});
