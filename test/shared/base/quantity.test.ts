import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  amountOf,
  formatQuantity,
  InvalidQuantity,
  MILLI,
  parseQuantity,
  roundUp,
} from "../../../shared/base/quantity.ts";
import { amountText } from "../../../shared/right-sizing/amounts.ts";
import { quantityTexts } from "./quantity-texts.ts";

const cases: any[] = JSON.parse(readFileSync(new URL("../../fixtures/cases/quantity.json", import.meta.url), "utf8"));
const seeded = { seed: 9, numRuns: 1000 };

describe("a quantity", () => {
  it.each(cases)("$input reads as $canonical", ({ input, canonical, milliValue, inPodResources = canonical }) => {
    if (canonical === "error") {
      expect(() => parseQuantity(input)).toThrow(InvalidQuantity);
      return;
    }
    const quantity = parseQuantity(input);
    expect(formatQuantity(quantity)).toBe(canonical);
    expect(roundUp(quantity.nano, MILLI) / MILLI).toBe(BigInt(milliValue));
    if (inPodResources === "error") expect(() => amountOf(input)).toThrow("must not be negative");
    else expect(formatQuantity({ ...quantity, nano: amountOf(input) })).toBe(inPodResources);
  });

  it("keeps its value through its canonical text", () => {
    const property = fc.property(quantityTexts, (text) => {
      const quantity = parseQuantity(text);
      expect(parseQuantity(formatQuantity(quantity)).nano).toBe(quantity.nano);
    });
    fc.assert(property, seeded);
  });

  it("has one value in every spelling", () => {
    const property = fc.property(fc.bigInt(0n, 2n ** 40n), (count) => {
      const nano = (text: string) => parseQuantity(text).nano;
      expect(nano(`${count}Ki`)).toBe(nano(`${count * 1024n}`));
      expect(nano(`${count}k`)).toBe(nano(`${count}e3`));
      expect(nano(`${count}.5`)).toBe(nano(`${count * 1000n + 500n}m`));
      for (const resource of ["cpu", "memory"] as const) {
        expect(amountOf(amountText(resource, count * MILLI))).toBe(count * MILLI);
      }
    });
    fc.assert(property, seeded);
  });

  it("is read or refused, whatever the text", () => {
    const noise = fc.string({
      unit: fc.constantFrom(...Array.from("0123456789.+-eEKMGimnuk \n\u0661")),
      maxLength: 14,
    });
    const property = fc.property(noise, (text) => {
      try {
        expect(formatQuantity(parseQuantity(text))).toMatch(/^-?\d+([A-Za-z]i?|e-?\d+)?$/);
      } catch (error) {
        expect(error).toBeInstanceOf(InvalidQuantity);
      }
    });
    fc.assert(property, seeded);
  });

  it.each(["1e999999999", "1e-999999999", "9".repeat(5000)])("is refused where it would be huge (%#)", (text) => {
    expect(() => parseQuantity(text)).toThrow(InvalidQuantity);
  });
});
