import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findAll } from "../../../../../functions/analysis/providers/jsonpath/find.ts";
import { parseTemplate } from "../../../../../functions/analysis/providers/jsonpath/parse.ts";

const document = {
  "a.b": 1,
  nothing: null,
  pods: [
    { name: "x", load: 1, ready: true, tags: { "k)": "it's" } },
    { name: "y", load: 2.5, ready: false },
  ],
};
const find = (template: string, root: unknown = document) => findAll(parseTemplate(template), root);

describe("a JSONPath", () => {
  it.each([
    ["{$}", [document]],
    ["{ .nothing }", [null]],
    ["{$.pods[-1].name}", ["y"]],
    ["{$['pods'][0]['name','load']}", ["x", 1]],
    [String.raw`{.a\.b}{['a\.b']}`, [1, 1]],
    ["{..name}", ["x", "y"]],
    ["{.pods[1:].*}", ["y", 2.5, false]],
    ["{.pods[?(@.tags)].name}", ["x"]],
    ["{.pods[?(@.ready==false)].name}", ["y"]],
    ["{.pods[?(@.load > 1)].name}", ["y"]],
    ['{.pods[?(@.name=="a)]")]}', []],
    [String.raw`{range .pods[*]}{.name}{"\n"}{end}!`, ["x", "\n", "y", "\n", "!"]],
    [".pods", [".pods"]],
  ])("%s selects %j", (template, expected) => expect(find(template)).toEqual(expected));

  it.each([
    ["{.constructor}", "constructor is not found"],
    ["{.pods.length}", "length is not found"],
    ["{.pods[2]}", "index 2, length 2"],
    ["{.pods[?(@.name > 1)]}", "incompatible types for comparison: a string > a number"],
    ["{.pods[?(@.name == x)]}", "text needs quotes"],
    ["{.pods[?(@.name = 'x')]}", "a filter compares with one of"],
    ['{.pods["name"]}', "a key in single quotes"],
    ["{pods}", "A field starts with a dot"],
    ["{.pods", "is not closed"],
    ["{end}", "has no {range}"],
    [`{${".a".repeat(2000)}}`, "longer than 2048 characters"],
  ])("%.40s is an error", (template, message) => expect(() => find(template)).toThrow(message));

  it("that multiplies its work is cut off", () => {
    const nested = JSON.parse("[".repeat(60) + Array(1000).fill(0).join() + "]".repeat(60));
    expect(() => find(`{${"[0,0,0,0]".repeat(7)}${"[0]".repeat(52)}[*]}`, nested)).toThrow("visits more than");
  });

  it("of any characters gives values or an error of its own, never a crash", () => {
    const pieces = fc.constantFrom(
      ..."{ } [ ] ( ) . .. * ? @ $ , : ' \" \\ - 0 1 == < pods name range end [?( )]".split(" "),
    );
    const property = fc.property(fc.array(pieces, { maxLength: 12 }), (parts) => {
      try {
        return !find(`{${parts.join("")}}`).includes(undefined);
      } catch (error) {
        return (error as Error).name === "Error";
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});
