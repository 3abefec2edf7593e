import { Stack } from "aws-cdk-lib/core";
import { describe, expect, it } from "vitest";
import { ClusterAccess } from "../../infra/cluster-access.ts";
import { addStacks } from "../../infra/stacks.ts";
import { accessRoleName } from "../../shared/config/identity.ts";
import { configSchema } from "../../shared/config/config.ts";
import { DEFINITIONS, standInCatalog } from "./catalog.ts";
import { newApp, synthesized } from "./synthesize.ts";

const catalog = standInCatalog();
const HOME = { account: "111111111111", region: "eu-west-1" };
const AWAY = { account: "222222222222", region: "us-east-2" };
const clusters = {
  prod: { eks: { name: "prod-eks", ...AWAY }, namespaces: ["shop", "drills"], analysis: {} },
  hub: { eks: { name: "hub" }, namespaces: ["shop"] },
  idle: { eks: { name: "idle" }, namespaces: ["shop"] },
};

describe("access stacks", () => {
  const app = newApp();
  addStacks(app, { clusters }, catalog, HOME);
  const main = synthesized(app, "podless");
  const prod = synthesized(app, "podless-access-prod");
  const hub = synthesized(app, "podless-access-hub");

  it("stand in each cluster's own account and Region, wherever a function has work, and wait for no other", () => {
    expect(app.synth().stacks.map(({ stackName, environment }) => `${stackName} ${environment.name}`)).toEqual([
      "podless aws://111111111111/eu-west-1",
      "podless-access-hub aws://111111111111/eu-west-1",
      "podless-access-prod aws://222222222222/us-east-2",
    ]);
    expect(JSON.stringify([prod.stack.template, hub.stack.template])).not.toContain("ImportValue");
  });

  it("give each function its own role and its own Kubernetes group", () => {
    expect(prod.ofType("EKS::AccessEntry")).toMatchObject([
      { ClusterName: "prod-eks", PrincipalArn: "<checker.Arn>", KubernetesGroups: ["podless:podless:checker"] },
      { ClusterName: "prod-eks", PrincipalArn: "<driller.Arn>", KubernetesGroups: ["podless:podless:driller"] },
    ]);
    const expected = { instanceId: "podless", functionName: "checker", eksName: "prod-eks", region: AWAY.region };
    expect(prod.at("checker").RoleName).toBe(accessRoleName(expected));
  });

  it("trust that function's role and no other", () => {
    const [{ Principal, Condition }, ...others] = prod.at("driller").AssumeRolePolicyDocument.Statement;
    const account = `arn:<AWS::Partition>:iam::${HOME.account}`;
    expect([Principal, others]).toEqual([{ AWS: `${account}:root` }, []]);
    expect(Condition).toEqual({ ArnLike: { "aws:PrincipalArn": `${account}:role${main.at("driller/Role").Path}*` } });
    expect(new Set(DEFINITIONS.map(({ name }) => main.at(`${name}/Role`).Path)).size).toBe(DEFINITIONS.length);
  });

  it("give a capability's rights in AWS only where it is on, not where it merely reads", () => {
    const terminate = "autoscaling:TerminateInstanceInAutoScalingGroup";
    expect(prod.allowed("driller", terminate)).toMatchObject([
      { Resource: "arn:<AWS::Partition>:autoscaling:us-east-2:222222222222:autoScalingGroup:*" },
    ]);
    expect(hub.statements("driller").map(({ Action }) => Action)).toEqual(["eks:DescribeCluster"]);
    expect(hub.ofType("IAM::Role")).toHaveLength(1);
  });
});

describe("an access construct is refused", () => {
  const build = (env: object, cluster: string, input: object) => () => {
    const config = configSchema.parse({ clusters, ...input });
    new ClusterAccess(new Stack(newApp(), "s", { env }), "Access", { config, cluster, definitions: DEFINITIONS });
  };

  it("if it cannot tell whose functions to trust", () => {
    expect(build(AWAY, "prod", {})).toThrow('clusters.prod.eks.account: needs the top-level "account"');
  });

  it("in a stack that is not where its cluster is", () => {
    expect(build(HOME, "prod", HOME)).toThrow("clusters.prod.eks.account: differs from that of the stack s");
  });

  it("for a cluster that the configuration lacks", () => {
    expect(build(HOME, "prdo", HOME)).toThrow('no EKS cluster "prdo". Did you mean "prod"?');
  });
});
