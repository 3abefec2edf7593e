import { describe, expect, it } from "vitest";
import { holds } from "../../../shared/expr/condition.ts";

describe("a condition's limits", () => {
  it.each([
    ["a long text", `true${" ".repeat(10_000)}`, "longer than 10000 characters"],
    ["deep parentheses", `${"(".repeat(4000)}1${")".repeat(4000)}`, "200 levels"],
    ["a long sum", `${"1+".repeat(4000)}1`, "200 levels"],
    ["a long else-if", `${"if true {1} else ".repeat(500)}{1}`, "200 levels"],
    ["a tree that doubles", `${"(1<".repeat(40)}1${"<1)".repeat(40)}`, "10000 parts"],
    ["a huge range", "len(1..9000000000000) > 0", "memory budget"],
    ["nested loops", "let r = 1..5000; all(r, len(r[1:]) > 0)", "5000000 steps"],
    ["a string that doubles", "reduce(1..100, #acc + #acc, 'a') == ''", "5000000 steps"],
    ["a list that doubles", "max(reduce(1..100, [#acc, #acc], [])) == 1", "5000000 steps"],
    ["a value that deepens", "reduce(1..1000, [#acc], []) == []", "200 levels"],
    ["a slow search", "repeat('a', 400000) contains repeat('a', 20000) + 'b'", "5000000 steps"],
    ["a long pattern", `'a' matches '${"a".repeat(1001)}'`, "1000 characters"],
  ])("refuse %s", (_, condition, message) => {
    expect(() => holds(condition, 1, 0)).toThrow(message);
  });

  it("refuse a result that is nested too deeply", () => {
    expect(() => holds("true", JSON.parse("[".repeat(5000) + "]".repeat(5000)), 0)).toThrow("the result is nested");
  });

  it("leave room for a range query of ten full series", () => {
    expect(holds("all(result, isNaN(#) || # < 1)", Array(110_000).fill(0.5), 0, "floats")).toBe(true);
  });

  it("let a pattern run that would take a backtracking engine for ever", () => {
    expect(holds("result matches '^(a+)+$'", `${"a".repeat(5000)}!`, 0)).toBe(false);
  });
});
