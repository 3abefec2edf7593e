import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { holds, judge } from "../../../shared/expr/condition.ts";
import { decide, mainCauses } from "../../../shared/expr/decide.ts";
import { evaluate } from "../../../shared/expr/evaluate.ts";
import { parseExpression } from "../../../shared/expr/parse.ts";
import { expressionText } from "../../../shared/expr/print.ts";
import { resultValue } from "../../../shared/expr/result.ts";
import type { ExprNode } from "../../../shared/expr/tree.ts";

const cases: { condition: string; result: unknown; expected: boolean | "error" }[] = JSON.parse(
  readFileSync(new URL("../../fixtures/cases/conditions.json", import.meta.url), "utf8"),
  (_, value) => (value?.$float ? Number(value.$float.replace("Inf", "Infinity")) : value),
);

const reasonFor = (conditions: object, result: unknown) =>
  judge(result, conditions, 0).explain?.({ name: "m" })?.reason;

describe("a reason", () => {
  it.each([
    ["result[0] >= 0.99", [0.91104], "m was 0.911, and needs result[0] >= 0.99"],
    ["result >= 0.99", 0.98999999, "m was 0.98999999, and needs result >= 0.99"],
    ["len(result) == 0 || result[0] < 100", [105], "m was 105, and needs result[0] < 100"],
    ["all(result, # < 0.05)", [0.01, NaN, 0.02], "m: result[1] was NaN, and needs < 0.05"],
    ["all(result, # < 0.05)", [NaN, 0.9], "m: result[1] was 0.9, and needs < 0.05"],
    ["result.ok && result.successPercent >= 0.90", { ok: false, successPercent: 0.97 }, "m: result.ok was false"],
    [
      "result.errors / result.total < 0.01 && result.total > 100",
      { errors: 200, total: 500 },
      "m: result.errors / result.total was 0.4, and needs < 0.01",
    ],
    ["sum(result) < 10", [4, 4, 4], "m: sum(result) was 12, and needs < 10"],
    ["mean(result) < 200", [210, 230], "m: mean(result) was 220, and needs < 200"],
    ['result == "1.2"', "1.20", 'm was "1.20", and needs result == "1.2"'],
    ["result.a > result.b", { a: 1, b: 2 }, "m: result.a was 1 and result.b was 2, and needs result.a > result.b"],
    ["result < 1 || result > 9", 5, "m was 5, and needs result < 1 or result > 9"],
    ["0 < result < 1", 5, "m was 5, and needs result < 1"],
    ["none(result, .rate > 1)", [{ rate: 0 }, { rate: 2 }], "m: result[1].rate was 2, and needs !(result[1].rate > 1)"],
    ["any(result, # > 5)", [1, 2], "m was [1, 2], and needs any(result, # > 5)"],
    ["len(filter(result, # > 1)) == 0", [2], "m: len(filter(result, # > 1)) was 1, and needs == 0"],
    ["let rate = result.a * 100; rate < 5", { a: 0.5 }, "m: rate was 50, and needs < 5"],
    ['result > 1 && "prod" == "dev"', 0, 'm: whatever the result, it needs "prod" == "dev"'],
    ["result < 1", Infinity, "m was +Inf, and needs result < 1"],
  ])("for %s on %j is: %s", (successCondition, result, reason) => {
    expect(reasonFor({ successCondition }, result)).toBe(reason);
  });

  it("names the failureCondition if that was true, and else the successCondition", () => {
    const conditions = { successCondition: "result > 9", failureCondition: "result < 5 && result != 0" };
    expect(reasonFor(conditions, 1)).toBe("m was 1, and fails when result < 5 and result != 0");
    expect(reasonFor(conditions, 7)).toBe("m was 7, and needs result > 9");
    expect(reasonFor(conditions, 10)).toBeUndefined();
  });

  it("stays short for a huge result", () => {
    const result = Array.from({ length: 50_000 }, () => ({ text: "x".repeat(500) }));
    expect(reasonFor({ successCondition: "result == []" }, result)!.length).toBeLessThan(200);
  });
});

describe("the values kept for a chart", () => {
  it.each([
    ["mean(result) < 200", [100, 260], { "mean(result)": 180 }],
    ["all(result, # < 5)", [1, 4, 2], { "result[*]": 4 }],
    ["all(result, # < 5 && # > 1)", [4.9, 0, 3], { "result[*]": 0 }],
    ["all(result, # < 5)", [1, NaN], { "result[*]": "NaN" }],
    ["len(result) > 0 && 1 > result[0] * 100", [Infinity], { "result[0] * 100": "+Inf" }],
    ["result.a > 1 && result.b > 1", { a: 0, b: 5 }, { "result.a": 0 }],
  ])("for %s on %j are %j", (successCondition, result, compared) => {
    expect(judge(result, { successCondition }, 0).compared).toEqual(compared);
  });
});

/** The tree with some of its nodes replaced by constants, for the items that they were evaluated for. */
function forced(tree: ExprNode, values: Map<ExprNode, boolean>): ExprNode {
  const copy = (part: any): any => {
    if (values.has(part)) return { kind: "literal", at: 0, value: values.get(part) };
    if (Array.isArray(part)) return part.map(copy);
    return part?.kind ? Object.fromEntries(Object.entries(part).map(([key, value]) => [key, copy(value)])) : part;
  };
  return copy(tree);
}

describe("the comparison that a reason names really decided", () => {
  it.each(cases.filter(({ expected }) => expected === false))("$condition on $result", ({ condition, result }) => {
    const tree = parseExpression(condition);
    const inputs = { result: resultValue(result), now: 0 };
    const { holds: outcome, causes } = decide(tree, inputs);
    expect([outcome, causes.length > 0]).toEqual([false, true]);
    const reason = reasonFor({ successCondition: condition }, result)!;
    for (const { node, item, held, operands } of mainCauses(causes)) {
      // Read back from its text, each has the value that is claimed for it.
      if (!condition.includes("let ")) expect(holds(expressionText(node, item), result, 0)).toBe(held);
      for (const { text } of operands)
        expect(reason).toMatch(text.startsWith("result") && reason.startsWith("m was") ? "was" : text);
    }

    // Had they gone the other way, the condition would have passed, or would have come to another comparison.
    const flipped = forced(tree, new Map(causes.map(({ node, held }) => [node, !held])));
    const next = (() => {
      try {
        return decide(flipped, inputs);
      } catch {
        return "a guard was lifted";
      }
    })();
    if (typeof next === "string") expect(causes.every(({ minor }) => minor)).toBe(true);
    else if (!next.holds) expect(next.causes.filter(({ node }) => node.kind !== "literal")).not.toEqual([]);
  });

  it.each(cases.filter(({ expected }) => expected !== "error"))(
    "and $condition is printed as it means",
    ({ condition, result, expected }) => {
      expect(holds(expressionText(parseExpression(condition)), result, 0)).toBe(expected);
    },
  );

  // Formulas in which each comparison reads a number of its own, with a model that knows nothing of the interpreter.
  type Formula = { text: string; value: (truths: boolean[]) => boolean };
  const { shape } = fc.letrec<{ shape: any }>((tie) => ({
    shape: fc.oneof(
      { maxDepth: 3 },
      fc.constant(["atom"]),
      fc.tuple(fc.constantFrom("all", "any", "none")),
      fc.tuple(fc.constant("!"), tie("shape")),
      { arbitrary: fc.tuple(fc.constantFrom("&&", "||"), tie("shape"), tie("shape")), weight: 4 },
      fc.tuple(fc.constant("?"), tie("shape"), tie("shape"), tie("shape")),
    ),
  }));

  function build([kind, ...parts]: any[], atoms: string[]): Formula {
    const [a, b, c] = parts.map((part) => build(part, atoms)) as [Formula, Formula, Formula];
    const at = atoms.length;
    if (kind === "!") return { text: `!(${a.text})`, value: (t) => !a.value(t) };
    if (kind === "&&") return { text: `(${a.text} && ${b.text})`, value: (t) => a.value(t) && b.value(t) };
    if (kind === "||") return { text: `(${a.text} || ${b.text})`, value: (t) => a.value(t) || b.value(t) };
    if (kind === "?")
      return { text: `(${a.text} ? ${b.text} : ${c.text})`, value: (t) => (a.value(t) ? b.value(t) : c.value(t)) };
    if (kind === "atom") return { text: atoms[atoms.push(`result[${at}] < 5`) - 1]!, value: (t) => t[at]! };
    atoms.push(...[0, 1].map((index) => `result[${at}:${at + 2}][${index}] < 5`));
    const value = (t: boolean[]) =>
      kind === "all" ? t[at]! && t[at + 1]! : (t[at]! || t[at + 1]!) === (kind === "any");
    return { text: `${kind}(result[${at}:${at + 2}], # < 5)`, value };
  }

  it("for generated conditions: what is named settles the outcome, and without a conditional none of it is spare", () => {
    const numbers = fc.array(fc.constantFrom(1, 9, NaN), { minLength: 60, maxLength: 60 });
    let checked = 0;
    const property = fc.property(shape, numbers, (given, result) => {
      const atoms: string[] = [];
      const { text, value } = build(given, atoms);
      fc.pre(atoms.length <= 9);
      const truths = result.map((number) => number < 5);
      const tree = parseExpression(text);
      const inputs = { result: resultValue(result), now: 0 };
      const { holds: outcome, causes } = decide(tree, inputs);
      expect([outcome, evaluate(tree, inputs)]).toEqual([value(truths), value(truths)]);

      // A loop that no one item settled stands for both of its items.
      const named = causes.map(({ node, item }) => {
        const [, from] = /^(?:all|any|none)\(result\[(\d+)/.exec(expressionText(node, item)) ?? [];
        return from === undefined ? [atoms.indexOf(expressionText(node, item))] : [Number(from), Number(from) + 1];
      });
      const settles = (fixed: number[]) =>
        Array.from({ length: 2 ** atoms.length }).every(
          (_, bits) =>
            value(atoms.map((_atom, at) => (fixed.includes(at) ? truths[at]! : ((bits >> at) & 1) === 1))) === outcome,
        );
      expect(named.flat()).not.toContain(-1);
      expect(settles(named.flat())).toBe(true);
      if (!text.includes("?"))
        for (const spare of named) expect(settles(named.filter((each) => each !== spare).flat())).toBe(false);
      checked++;
    });
    fc.assert(property, { seed: 20_261_225, numRuns: 1500 });
    expect(checked).toBe(1500);
  });
});
