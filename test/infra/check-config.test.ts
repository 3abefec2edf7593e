import { Aws } from "aws-cdk-lib/core";
import { describe, expect, it } from "vitest";
import { checkConfig } from "../../infra/check-config.ts";
import { DEFINITIONS } from "./catalog.ts";

const prod = { eks: { name: "prod" }, namespaces: ["shop"] };
const bySecret = (count: number, prefix: string) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`c${n}`, { kubeconfig: { secret: `${prefix}${n}` }, namespaces: ["*"] }]),
  );

describe("a stack's configuration", () => {
  it.each([
    [{ clusters: { prod: { eks: prod.eks } } }, 'clusters.prod: a stack needs "namespaces"'],
    [{ clusters: { a: { kubeconfig: { file: "x" }, namespaces: ["*"] } } }, 'needs "eks" or "kubeconfig.secret"'],
    [{ clusters: { prod, again: prod } }, 'clusters.again.eks: is the same EKS cluster as "prod"'],
    [{ clusters: { prod: { ...prod, eks: { name: Aws.STACK_NAME } } } }, "clusters.prod.eks.name: is known only at"],
    [{ clusters: bySecret(21, "k") }, "clusters.c20.kubeconfig.secret: a role's policy has no room"],
    [{ functions: { cheker: {} } }, 'functions.cheker: there is no such function. Did you mean "checker"?'],
    [{ functions: { api: { maxConcurrency: 5 } } }, "functions.api.maxConcurrency: is for functions that read a queue"],
    [{ functions: { checker: { provisionedConcurrency: 1 } } }, "is for functions that answer HTTP"],
    [{ alarmTopic: "pager" }, "alarmTopic: must be the ARN of a standard SNS topic"],
    [{ vpc: { id: "vpc-0a", subnets: ["sg-0a"] } }, "vpc.subnets[0]: must be an id such as subnet-"],
    [{ account: 111111111111 }, "account: must be in quotes"],
    [{ logRetentionDays: 10 }, "logRetentionDays: must be one of 1, 3, 5"],
  ])("is refused, naming the key: %j", (input, message) => {
    expect(() => checkConfig(input as never, DEFINITIONS)).toThrow(message);
  });

  it("may name any number of kubeconfigs in the installation's own folder", () => {
    const { clusters } = checkConfig({ clusters: bySecret(50, "podless/podless/") }, DEFINITIONS);
    expect(Object.keys(clusters)).toHaveLength(50);
  });

  it("may take its VPC from other constructs", () => {
    const vpc = { id: Aws.STACK_NAME, subnets: [Aws.STACK_ID] };
    expect(checkConfig({ vpc }, DEFINITIONS).vpc).toEqual(vpc);
  });
});
