import { Stack, Validations } from "aws-cdk-lib/core";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { AwsSolutionsChecks } from "cdk-nag";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { SHIPPED } from "../../infra/podless.ts";
import { addStacks } from "../../infra/stacks.ts";
import { EVERYTHING, standInCatalog } from "./catalog.ts";
import { everyCapability } from "./every-capability.ts";
import { newApp, synthesized } from "./synthesize.ts";

const OPTIONS = {
  account: "111111111111",
  region: "eu-west-1",
  alarmTopic: "arn:aws:sns:eu-west-1:111111111111:pager",
  vpc: { id: "vpc-0a1b2c3d", subnets: ["subnet-0a1b2c3d", "subnet-0b1b2c3d"] },
  functions: { api: { provisionedConcurrency: 1, reservedConcurrency: 10 } },
  tags: { team: "platform" },
  permissionsBoundary: "boundary",
  kmsKey: "arn:aws:kms:eu-west-1:111111111111:key/1234abcd-12ab-34cd-56ef-1234567890ab",
  deletionProtection: true,
  createGitHubOidcProvider: true,
  grants: [
    { name: "ci", github: { repository: "acme/shop", branch: "main" }, allow: ["start" as const] },
    { name: "ops", role: "arn:aws:iam::111111111111:role/ops", allow: ["admin" as const] },
    {
      name: "forwarder",
      role: "arn:aws:iam::222222222222:role/forwarder",
      allow: ["putChanges" as const, "read" as const],
    },
  ],
};

/** Half are EKS clusters, each in an account of its own. The first others have the most secrets that may be listed. */
function fleet(size: number) {
  const access = (n: number) =>
    n % 2 === 0
      ? { eks: { name: `cluster-${n}`, account: String(200_000_000_000 + n), region: "ap-southeast-2" } }
      : { kubeconfig: { secret: n < 40 ? `${n}-`.padEnd(100, "k") : `podless/podless/cluster-${n}` } };
  const clusters = Array.from({ length: size }, (_, n) => [`cluster-${n}`, { ...access(n), ...everyCapability() }]);
  const notifications = [
    ...Array.from({ length: 49 }, (_, n) => ({ name: `team-${n}`, slack: { url: { secret: `podless/slack-${n}` } } })),
    { name: "audit", sns: { topic: OPTIONS.alarmTopic } },
  ];
  return { ...OPTIONS, notifications, clusters: Object.fromEntries(clusters) };
}

describe("the shipped functions and the stand-ins, with every option on", () => {
  function build() {
    const app = newApp({ "@aws-cdk/core:validateAgainstDefaultRules": true });
    addStacks(app, fleet(2), SHIPPED);
    addStacks(app, { ...OPTIONS, ...EVERYTHING, instanceId: "second" }, standInCatalog());
    return app;
  }

  it("pass cdk-nag's AwsSolutions pack, which still sees a resource that is not ours", () => {
    const app = build();
    new Queue(new Stack(app, "careless"), "Queue");
    app.synth();
    const { violations } = new AwsSolutionsChecks().validateScope(app);
    const found = violations.flatMap(({ ruleName, violatingResources }) =>
      violatingResources.map(({ constructPath }) => `${ruleName} ${constructPath}`),
    );
    expect(found).toEqual(["AwsSolutions-SQS3 careless/Queue/Resource", "AwsSolutions-SQS4 careless/Queue/Resource"]);
  });

  it("pass CDK's template validation without a warning, which a bad property does not", () => {
    vi.stubEnv("CDK_VALIDATION", "true");
    const warnings = vi.spyOn(console, "error").mockImplementation(() => undefined);
    onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
    const app = build();
    Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
    app.synth();
    expect(warnings.mock.calls).toEqual([]);

    const broken = newApp({ "@aws-cdk/core:validateAgainstDefaultRules": true });
    (new Queue(new Stack(broken), "Queue").node.defaultChild as any).addPropertyOverride("DelaySeconds", 901);
    expect(() => broken.synth()).toThrow(/DelaySeconds|Validation failed/);
  });

  it("have no wildcard action, and allow all resources only where AWS offers nothing narrower", () => {
    const app = build();
    const statements = app
      .synth()
      .stacks.flatMap(({ stackName }) => synthesized(app, stackName).resources)
      .flatMap((resource) => (resource.PolicyDocument ?? resource.AssumeRolePolicyDocument)?.Statement ?? []);
    const actions = (some: any[]) => [...new Set(some.flatMap(({ Action }) => Action))];
    expect(actions(statements)).toContain("dynamodb:PutItem");
    expect(actions(statements).filter((action) => action.includes("*"))).toEqual([]);

    const everywhere = actions(statements.filter(({ Resource }) => [Resource].flat().includes("*")));
    const excused =
      /^ec2:\w+(NetworkInterface|PrivateIpAddresses)$|^(ec2|autoscaling):Describe|^cloudwatch:GetMetricData$|^lambda:GetAccountSettings$/;
    expect(everywhere.filter((action) => !excused.test(action))).toEqual([]);
  });
});

describe("200 clusters", () => {
  const [app, small] = [newApp(), newApp()];
  addStacks(app, fleet(200), SHIPPED);
  addStacks(small, fleet(42), SHIPPED);
  const { resources, ofType, stack, configFile } = synthesized(app, "podless");
  /** With each reference as long as a generated name's ARN or URL gets. */
  const deployedLength = (value: unknown) =>
    JSON.stringify(value)
      .replaceAll(/<AWS::\w+>/g, "x".repeat(14))
      .replaceAll(/<[^>]+>/g, "x".repeat(160)).length;

  it("have every function that is shipped", () => {
    expect(ofType("Lambda::Function")).toHaveLength(SHIPPED.definitions.length);
    expect(Object.keys(configFile().clusters)).toHaveLength(200);
  });

  it("make a template no larger than 42 do, within CloudFormation's limits", () => {
    const length = JSON.stringify(stack.template).length;
    expect(length).toBe(JSON.stringify(synthesized(small, "podless").stack.template).length);
    expect(length).toBeLessThan(500_000);
    // The limit is 500, and a user's own stack may hold more than podless.
    expect(resources.length).toBeLessThan(300);
  });

  it("keep each environment, each role's policies and each rule within their limits", () => {
    for (const { path, Environment } of ofType("Lambda::Function")) {
      expect(deployedLength(Environment.Variables), path).toBeLessThan(4096);
    }
    for (const { path } of ofType("IAM::Role")) {
      const policies = ofType("IAM::Policy").filter(({ Roles }) => Roles.includes(`<${path}>`));
      expect(deployedLength(policies.map(({ PolicyDocument }) => PolicyDocument)), path).toBeLessThan(10_240);
    }
    for (const { path, EventPattern } of ofType("Events::Rule")) {
      expect(deployedLength(EventPattern), path).toBeLessThan(2048);
    }
  });

  it("get an access stack for each EKS cluster, whose roles' names fit and match what the functions may assume", () => {
    const stacks = app.synth().stacks.filter(({ stackName }) => stackName.includes("-access-"));
    expect(stacks).toHaveLength(100);
    const { allowed } = synthesized(app, "podless");
    for (const { path, RoleName } of synthesized(app, stacks[0]!.stackName).ofType("IAM::Role")) {
      expect(RoleName.length).toBeLessThanOrEqual(64);
      const pattern = allowed(`${path}/Role`, "sts:AssumeRole")[0].Resource.split("role/")[1];
      expect(RoleName).toMatch(new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`));
    }
  });
});
