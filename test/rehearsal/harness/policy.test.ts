import { describe, expect, it } from "vitest";
import { decide } from "./policy.ts";

const role = { arn: "arn:aws:iam::111111111111:role/podless/analysis/Role" };
const table = "arn:aws:dynamodb:eu-west-1:111111111111:table/runs";
const allow = { Effect: "Allow", Action: "dynamodb:GetItem", Resource: table };
const read = { action: "dynamodb:GetItem", resource: table };

describe("the rehearsal's IAM", () => {
  it("allows only the actions and resources that are named", () => {
    expect(decide([allow], role, read)).toBe("Allow");
    expect(decide([allow], role, { ...read, action: "dynamodb:PutItem" })).toBeUndefined();
    expect(decide([allow], role, { ...read, resource: `${table}/index/due` })).toBeUndefined();
    expect(decide([{ ...allow, Resource: `${table.slice(0, -1)}?` }], role, read)).toBe("Allow");
    expect(decide([{ ...allow, Resource: `${table}?` }], role, read)).toBeUndefined();
  });

  it("lets a Deny win", () => {
    expect(decide([allow, { ...allow, Effect: "Deny", Action: "dynamodb:*" }], role, read)).toBe("Deny");
  });

  it.each([
    ["ForAllValues:StringLike", ["run#a#*"], ["run#a#1"], true],
    ["ForAllValues:StringLike", ["run#a#*"], ["run#a#1", "run#b#1"], false],
    ["ForAllValues:StringLike", ["run#a#*"], undefined, true],
    ["StringEquals", "podless", "podless.cluster", false],
    ["StringEquals", "podless*", "podless", false],
    ["StringEquals", "podless", undefined, false],
    ["StringEqualsIfExists", "podless", undefined, true],
    ["StringNotEquals", "podless", undefined, true],
    ["Bool", false, "true", false],
    ["Null", "false", "owned", true],
    ["Null", "false", undefined, false],
    ["ArnLike", "arn:aws:iam::111111111111:role/podless/*", role.arn, true],
    ["ArnLike", "arn:aws:iam:*:role/podless/*", role.arn, false],
  ])("judges %s %j of %j as %s", (operator, wanted, value, holds) => {
    const statement = { ...allow, Condition: { [operator]: { "some:Key": wanted } } };
    expect(decide([statement], role, { ...read, context: { "some:key": value } })).toBe(holds ? "Allow" : undefined);
  });

  it("trusts only the principals that are named", () => {
    const trust = (Principal: object) =>
      decide([{ Effect: "Allow", Action: "sts:AssumeRole", Principal }], role, {
        action: "sts:AssumeRole",
        resource: "any",
      });
    expect(trust({ AWS: "arn:aws:iam::111111111111:root" })).toBe("Allow");
    expect(trust({ AWS: "arn:aws:iam::222222222222:root" })).toBeUndefined();
    expect(trust({ Service: "lambda.amazonaws.com" })).toBeUndefined();
  });

  it("refuses to guess at what it does not understand", () => {
    expect(() => decide([{ ...allow, NotResource: table }], role, read)).toThrow("cannot judge");
    expect(() => decide([{ ...allow, Condition: { IpAddress: { a: "b" } } }], role, read)).toThrow("cannot judge");
  });
});
