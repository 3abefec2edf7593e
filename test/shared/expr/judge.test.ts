import { describe, expect, it } from "vitest";
import { evaluateConditions } from "../../../shared/expr/condition.ts";

const messageFor = (successCondition: string, result: unknown) =>
  evaluateConditions(result, { successCondition }, 0).message;

describe("judge", () => {
  it.each([
    [undefined, undefined, "Successful"],
    ["", "", "Successful"],
    ["true", undefined, "Successful"],
    ["false", undefined, "Failed"],
    [undefined, "false", "Successful"],
    [undefined, "true", "Failed"],
    ["true", "false", "Successful"],
    ["true", "true", "Failed"],
    ["false", "true", "Failed"],
    ["false", "false", "Inconclusive"],
    ["true", "nope", "Error"],
    ["nope", "true", "Error"],
    [" ", undefined, "Error"],
  ])("with success %j and failure %j gives %s", (successCondition, failureCondition, phase) => {
    expect(evaluateConditions(1, { successCondition, failureCondition }, 0).phase).toBe(phase);
  });

  it("names the condition that failed, in Argo's words", () => {
    expect(evaluateConditions("a", { failureCondition: "result" }, 0).message).toBe(
      'could not evaluate failureCondition "result": expected bool, but got string',
    );
  });

  it("says that there is no data, and suggests a guard", () => {
    expect(messageFor("result[0] >= 0.95", [])).toContain(
      '"result[0] >= 0.95": metric result is nil or empty: no data returned from the metric provider. ' +
        "If that can happen, guard the condition: len(result) > 0 &&",
    );
    expect(messageFor("result < 1", null)).toContain("default(result, 0)");
  });

  it("fails an empty body that should have said ok", () => {
    expect(evaluateConditions("", { successCondition: "result == 'ok'" }, 0)).toEqual({ phase: "Failed" });
  });

  it.each([
    ["result >= 0", [2], "use result[0]"],
    ["result[0] >= 0", 2, "one number, not a list"],
    ["result > 1", "2", "use asFloat(result)"],
    ["result % 2 == 0", 4, "use asInt(result)"],
    ["result.length > 0", [1], "len(result)"],
    ["reslut[0] > 1", [], "also invalid: unknown name reslut (did you mean result?)"],
    ["result == null", 1, "did you mean nil?"],
    ["isNan(result)", 1, "did you mean isNaN?"],
    ["avg(result) < 1", [1], "did you mean mean?"],
    ["result = 1", 1, "did you mean ==?"],
    ["result !== 1", 1, "did you mean !=?"],
    ["result < {{args.max}}", 1, "Put the argument's value in place"],
    ["result < args.max", 1, "{{args.name}}"],
    [String.raw`result matches "\d"`, "1", "Double the backslash"],
    ["bitand(1, 1) == 1", 1, "the function bitand is not supported"],
    ["now().Weekday() == 1", 1, "the method Weekday is not supported"],
  ])("helps with %s on %j", (condition, result, hint) => {
    expect(messageFor(condition, result)).toContain(hint);
  });

  it("keeps a message short whatever the result holds", () => {
    expect(messageFor("asFloat(result) > 1", "x".repeat(100_000))!.length).toBeLessThan(200);
  });

  it("takes a Date as a time, and now() as the time it was given", () => {
    const successCondition = "now() - result.at < duration('5m')";
    expect(evaluateConditions({ at: new Date(0) }, { successCondition }, 299_999).phase).toBe("Successful");
    expect(evaluateConditions({ at: new Date(0) }, { successCondition }, 300_000).phase).toBe("Failed");
  });
});
