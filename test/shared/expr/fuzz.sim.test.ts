import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { evaluateTime, holds, judge } from "../../../shared/expr/condition.ts";
import { ConditionError } from "../../../shared/expr/errors.ts";
import { evaluate } from "../../../shared/expr/evaluate.ts";
import { parseExpression } from "../../../shared/expr/parse.ts";
import { RESULT_SHAPES, resultValue } from "../../../shared/expr/result.ts";
import { LOOPS } from "../../../shared/expr/tree.ts";

const words = (text: string) => fc.constantFrom(...text.trim().split(/\s+/));
const atom = words(`result result result result.a result[0] # #index #acc 0 1 -1 2.5 1e308 9223372036854775807
  (0/0) nil true false '' 'a' 'é😀' '(' '1h' '[1]' '2024-01-01' [] [1,2] ['a'] {} {a:1} now() duration('1h')`);
const operator = words("|| && ?? == != < <= > >= in matches contains startsWith endsWith .. + - * / % **");
const name = words(`${Object.keys(LOOPS).join(" ")} len get first last take reverse uniq concat flatten sort keys values
  abs ceil floor round int float max min mean median trim trimPrefix trimSuffix upper lower split splitAfter join replace
  repeat indexOf lastIndexOf hasPrefix hasSuffix type string toJSON fromJSON toBase64 fromBase64 now duration date
  asInt asFloat isNaN isInf isNil default constructor`);
const method = words("Unix Hour UTC Add Sub Before Truncate Round Seconds Milliseconds valueOf");

const { expression } = fc.letrec<{ expression: string }>((tie) => {
  const inner = tie("expression");
  const args = fc.array(inner, { minLength: 1, maxLength: 3 }).map((list) => list.join(", "));
  const call = fc.tuple(name, args).map(([called, list]) => `${called}(${list})`);
  return {
    expression: fc.oneof(
      { maxDepth: 3 },
      { arbitrary: atom, weight: 6 },
      { arbitrary: call, weight: 5 },
      { arbitrary: fc.tuple(inner, operator, inner).map((parts) => `(${parts.join(" ")})`), weight: 4 },
      fc.tuple(inner, method, fc.oneof(fc.constant(""), inner)).map(([a, called, b]) => `(${a}).${called}(${b})`),
      fc.tuple(inner, words("[ ?.[ [: [1:"), inner).map(([base, open, key]) => `(${base})${open}${key}]`),
      fc.tuple(inner, inner, inner).map(([a, b, c]) => `(${a} ? [${b}] : {(${c}): -${b}})`),
    ),
  };
});
const punctuation = words("( ) [ ] { } . ?. , ; : ? | ! not let if else = ' \" ` \\ /* //");
const soup = fc.array(fc.oneof(atom, operator, name, punctuation)).map((parts) => parts.join(" "));
const result = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.array(fc.double(), { maxLength: 4 }),
  fc.record({ a: fc.oneof(fc.double(), fc.string(), fc.date()) }),
);

function gaveValue(work: () => unknown) {
  try {
    expect(work()).toBeDefined();
    return true;
  } catch (error) {
    if (error instanceof ConditionError) return false;
    throw error;
  }
}

describe("whatever is written, the outcome is a value or a ConditionError", () => {
  it.each([
    ["well-formed expressions", expression, 12_000, 2000],
    ["tokens in any order", soup, 3000, 10],
    ["any characters", fc.string({ unit: "binary" }), 1000, 0],
  ])("for %s", (_, texts, numRuns, leastValues) => {
    let values = 0;
    const property = fc.property(texts, result, fc.constantFrom(...RESULT_SHAPES), (text, data, shape) => {
      // Unchecked as well, so that the evaluator meets all that the checker would have kept from it.
      if (gaveValue(() => evaluate(parseExpression(text), { result: resultValue(data, shape), now: 0 }))) values += 1;
      gaveValue(() => holds(text, data, 0, shape));
      gaveValue(() => evaluateTime(text, 0));
      // Judging and explaining throw nothing at all.
      judge(data, { successCondition: text }, 0, shape).explain?.({ name: "m" });
    });
    fc.assert(property, { seed: 20_260_101, numRuns });
    expect(values).toBeGreaterThanOrEqual(leastValues);
  });
});
