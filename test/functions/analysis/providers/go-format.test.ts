import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, it } from "vitest";
import { goJson, plainFloat } from "../../../../functions/analysis/providers/results.ts";

it.each([
  [0, "0"],
  [-0, "-0"],
  [-12.5, "-12.5"],
  [1.5e-7, "0.00000015"],
  [1.25e22, "12500000000000000000000"],
  [NaN, "NaN"],
  [-Infinity, "-Inf"],
])("%d is written %s", (value, text) => expect(plainFloat(value)).toBe(text));

it("a float is written with no exponent, and loses nothing", () => {
  const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
  fc.assert(
    fc.property(finite, (value) => !plainFloat(value).includes("e") && Object.is(Number(plainFloat(value)), value)),
    { seed: 1 },
  );
});

it("JSON has its keys in Go's order, and means the same", () => {
  expect(goJson({ b: [null], 10: "&", 9: 1 })).toBe('{"10":"\\u0026","9":1,"b":[null]}');
  fc.assert(
    fc.property(fc.json(), (text) => isDeepStrictEqual(JSON.parse(goJson(JSON.parse(text))), JSON.parse(text))),
    { seed: 1 },
  );
});
