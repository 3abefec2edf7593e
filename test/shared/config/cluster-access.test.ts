import { describe, expect, it } from "vitest";
import { configSchema } from "../../../shared/config/config.ts";
import { parse } from "../../../shared/base/validation.ts";

describe("the keys that say how a cluster is reached", () => {
  it.each([
    [{ eks: { name: "prod", account: 222222222222 } }, "eks.account: must be in quotes"],
    [{ eks: { name: "prod", account: "2222" } }, "eks.account: must be the 12 digits"],
    [{ eks: { name: "prod", region: "eu-west-1a" } }, "eks.region: must be an AWS Region"],
    [
      { eks: { name: "arn:aws:eks:eu-west-1:222222222222:cluster/prod" } },
      "eks.name: must be the name of an EKS cluster, not its ARN",
    ],
    [{ kubeconfig: { secret: "podless/*" } }, "kubeconfig.secret: must be the name of a secret"],
    [{ eks: { name: "prod" }, kubeconfig: { secret: "prod" } }, "give only one of them"],
    [{ hookTokens: [] }, "hookTokens: must not be empty"],
  ])("refuse %j", (prod, message) => {
    expect(() => parse(configSchema, { clusters: { prod } })).toThrow(message);
  });
});
