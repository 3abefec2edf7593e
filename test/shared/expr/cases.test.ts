import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { evaluateConditions } from "../../../shared/expr/condition.ts";

const cases: { condition: string; result: unknown; expected: boolean | "error" }[] = JSON.parse(
  readFileSync(new URL("../../fixtures/cases/conditions.json", import.meta.url), "utf8"),
  (_, value) => (value?.$float ? Number(value.$float.replace("Inf", "Infinity")) : value),
);
const PHASES = { true: "Successful", false: "Failed", error: "Error" };

describe("the table of conditions", () => {
  it.each(cases)("$condition on $result is $expected", ({ condition, result, expected }) => {
    expect(evaluateConditions(result, { successCondition: condition }, 0).phase).toBe(PHASES[`${expected}`]);
  });
});
