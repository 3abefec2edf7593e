import { describe, expect, it } from "vitest";
import { ConditionError } from "../../../shared/expr/errors.ts";
import { holds } from "../../../shared/expr/condition.ts";
import type { ResultShape } from "../../../shared/expr/result.ts";

type Case = [condition: string, result: unknown, outcome: boolean | "error", shape?: ResultShape];

const SERIES = [{ Id: "a", Label: "ok", StatusCode: "Complete", Timestamps: [], Values: [1, 2] }];

/** Each outcome is the one that Argo's evaluate package gives with expr 1.17.8. */
const AS_IN_ARGO: Case[] = [
  // A provider's Go types.
  ["result[0] != 'down'", [1], true],
  ["result[0] != 'down'", [1], "error", "floats"],
  ["true || result[0] % 2 == 0", [1], true],
  ["true || result[0] % 2 == 0", [1], "error", "floats"],
  ["result == 1..2", [1, 2], true],
  ["result == 1..2", [1, 2], false, "floats"],
  ["result[0].Label == 'ok' && max(result[0].Values) == 2", SERIES, true, "cloudWatch"],
  ["result[0].values == nil", SERIES, "error", "cloudWatch"],
  ["result[0].StatusCode == 'Complete'", SERIES, "error", "cloudWatch"],
  ["string(result[0].StatusCode) == 'Complete'", SERIES, true, "cloudWatch"],
  ["'ok' in map(result, string(.Label))", SERIES, true, "cloudWatch"],
  ["'ok' in map(result, .Label)", SERIES, "error", "cloudWatch"],
  // What expr's compiler changes.
  ["result[0] > 1 || 'dev' == 'dev'", [], true],
  ["result[0] > 1 && false", [], false],
  ["true || 1 % 0 == 0", 1, "error"],
  ["any(result, .a == 1) || any(result, .b > 1)", [{}, { a: 1 }], "error"],
  ["max(0, result) == 0", 0.5, "error"],
  ["max(0.0, result) == 0", 0.5, false],
  ["max(1, asInt(result)) == 2", 2, "error"],
  ["result.code not in ['a', 'b']", { code: 1 }, "error"],
  ["result.code not in ['a', 'b']", {}, true],
  ["sum([result, 0.2, 0.3]) == 0.6 && sum([0.1, 0.2, 0.3]) != 0.6", 0.1, true],
  // Nil.
  ["result.a?.b.c == nil", {}, true],
  ["result.a?.b[0] == nil", {}, "error"],
  ["result.a contains 'x' || result.a matches 'x'", {}, false],
  ["isNaN(result.a)", {}, "error"],
  ["concat(result, result) == nil", [], true],
  // Numbers.
  ["9223372036854775807 + 1 < 0", 1, true],
  ["9007199254740993 != 9007199254740992", 1, true],
  ["-7 % 3 == -1 && 0x1F + 0b11 + 0o7 + 010 == 51", 1, true],
  ["[1] == [1.0] && {a: 1} != {a: 1.0}", 1, true],
  ["max(result) == 2 && isNaN(max(reverse(result)))", [2, NaN], true],
  ["median(result) == 1", [5, NaN, 1], true],
  ["string([1e6, 100000.0, 0.00001, nil, {b: 1, a: 'x'}]) == '[1e+06 100000 1e-05 <nil> map[a:x b:1]]'", 1, true],
  ["asFloat(result) > 0", "0x10", "error"],
  ["asFloat(result) > 0", "1e999", "error"],
  // Strings.
  ["len(result) == 2 && indexOf(result, 'x') == 2 && result[2:] == 'x'", "éx", true],
  ["upper(result) == 'ßA' && '\\uffff' < '😀'", "ßa", true],
  ["split(result, ',', 2) == ['a', 'b,c'] && splitAfter(result, ',')[0] == 'a,'", "a,b,c", true],
  ["replace(result, 'a', '$&', 1) == '$&a' && replace(result, '', '-') == '-a-a-'", "aa", true],
  ["trim(result, '_') == 'v1' && trimPrefix(result, '__v') == '1_' && hasSuffix(result, '_')", "__v1_", true],
  ["fromJSON(fromBase64(toBase64(result))).a == 1", '{"a": 1}', true],
  [String.raw`toJSON(result) == '{\n  "a": [],\n  "b": "\\u003c"\n}'`, { b: "<", a: [] }, true],
  // Lists and the rest of the syntax.
  ["result | filter(# > 1) | map(# * #index) | sum() == 3", [1, 2, 3], true],
  ["reduce(result, #acc * #) == 6 && findIndex(result, # > 5) == nil", [1, 2, 3], true],
  ["sortBy(result, .n, 'desc')[0].n == 2", [{ n: 1 }, { n: 2 }], true],
  ["take(sort(uniq(flatten(result))), 2) == [1, 2]", [[3, 1], [1], 2], true],
  ["sort(keys(result)) == ['a', 'b'] && all(values(result), type(#) == 'float')", { b: 1, a: 2 }, true],
  ["last(filter(result, !isNaN(#))) < 2", [1, NaN], true],
  ["if result > 1 { false } else if result > 0 { true } else { false } // why", 1, true],
  ["result.in == 1 && result.not == 2", { in: 1, not: 2 }, true],
  ["let len = 1; true", 1, "error"],
  ["true || 'a' matches '('", 1, "error"],
  // Nothing of JavaScript's shows through.
  ["result.constructor == nil && result['__proto__'] == nil && 'toString' not in result", {}, true],
  ["result.__proto__.a == 1 && result.a == nil", JSON.parse('{"__proto__": {"a": 1}}'), true],
  ["result.a.length == 1", { a: [1] }, "error"],
  ["result.a.constructor != nil", { a: "x" }, "error"],
  ["constructor(1) || toString", 1, "error"],
  ["now().constructor() != nil", 1, "error"],
];

/** Argo gives these a value, but one that is wrong or that depends on its processor. */
const REFUSED: Case[] = [
  ["asInt(result) < 5", NaN, "error"],
  ["sort(result)[0] < 2", [1, NaN, 3], "error"],
  ["3 == findLast(result, # > 1)", [3], "error"],
  ["3 == last(filter(result, # > 1))", [3], "error"],
  ["all(result, reduce([5], #acc + #, #) == 6)", [1], "error"],
];

describe("holds", () => {
  it.each([...AS_IN_ARGO, ...REFUSED])("%s on %j is %s", (...[condition, result, outcome, shape]) => {
    if (outcome === "error") expect(() => holds(condition, result, 0, shape)).toThrow(ConditionError);
    else expect(holds(condition, result, 0, shape)).toBe(outcome);
  });
});
