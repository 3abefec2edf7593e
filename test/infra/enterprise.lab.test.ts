import { describe, expect, it } from "vitest";
import { addStacks } from "../../infra/stacks.ts";
import type { ConfigInput } from "../../shared/config/config.ts";
import { decide } from "../rehearsal/harness/policy.ts";
import { standInCatalog } from "./catalog.ts";
import { newApp, synthesized } from "./synthesize.ts";

const HOME = { account: "111111111111", region: "eu-west-1" };
const KEY = "arn:aws:kms:eu-west-1:111111111111:key/1234abcd";
const FORWARDER = "arn:aws:iam::222222222222:role/forwarder";
const catalog = standInCatalog();

function stacksFor(input: ConfigInput) {
  const app = newApp();
  const clusters = { prod: { eks: { name: "prod", account: "222222222222" }, namespaces: ["shop"], analysis: {} } };
  addStacks(app, { clusters, ...input }, catalog, HOME);
  return { main: synthesized(app, "podless"), access: synthesized(app, "podless-access-prod") };
}

describe("what an organization requires", () => {
  const { main, access } = stacksFor({
    tags: { team: "platform" },
    permissionsBoundary: "org/boundary",
    kmsKey: KEY,
    deletionProtection: true,
    cloudWatchDashboard: false,
    functions: { feed: { reservedConcurrency: 25 } },
    grants: [{ name: "ci", github: { repository: "acme/shop", branch: "main" }, allow: ["read"] }],
  });

  it("bounds and tags every role, each by the policy in its own account", () => {
    for (const [{ ofType }, account] of [
      [main, HOME.account],
      [access, "222222222222"],
    ] as const) {
      expect(ofType("IAM::Role")).not.toEqual([]);
      for (const role of ofType("IAM::Role")) {
        expect(role.PermissionsBoundary).toBe(`arn:<AWS::Partition>:iam::${account}:policy/org/boundary`);
        expect(role.Tags).toEqual([{ Key: "team", Value: "platform" }]);
      }
    }
    expect(main.at("Table").Tags).toEqual([{ Key: "team", Value: "platform" }]);
  });

  it("encrypts all that is stored with the key, which the roles may use only by way of those services", () => {
    const stores = main.resources.filter(({ type }) => /::(Table|Queue|EventBus|Secret|LogGroup)$/.test(type));
    expect(stores.filter((store) => !JSON.stringify(store).includes(KEY)).map(({ path }) => path)).toEqual([]);
    for (const role of ["checker/Role", "feed/Role", "Schedules/Role"]) {
      expect(main.allowed(role, "kms:GenerateDataKey")).toMatchObject([
        {
          Resource: KEY,
          Condition: { StringEquals: { "kms:ViaService": expect.arrayContaining(["sqs.eu-west-1.amazonaws.com"]) } },
        },
      ]);
    }
  });

  it("protects the table and the stacks, reserves the webhook's instances, and leaves the dashboard out", () => {
    expect([
      main.at("Table").DeletionProtectionEnabled,
      main.stack.terminationProtection,
      access.stack.terminationProtection,
    ]).toEqual([true, true, true]);
    expect(main.at("feed/Function").ReservedConcurrentExecutions).toBe(25);
    expect(main.ofType("CloudWatch::Dashboard")).toEqual([]);
  });

  it("uses an existing table in place of a new one", () => {
    const { ofType, at, allowed } = stacksFor({ existingTable: "kept" }).main;
    expect([ofType("DynamoDB::Table"), at("api/Function").Environment.Variables.PODLESS_TABLE]).toEqual([[], "kept"]);
    expect(allowed("checker/Role", "dynamodb:Query").map(({ Resource }) => Resource)).toContainEqual(
      expect.stringMatching(/:table\/kept\/index\/due$/),
    );
  });
});

describe("grants", () => {
  const { at, ofType, allowed, stack } = stacksFor({
    grants: [
      {
        name: "shop-ci",
        github: { repository: "acme/shop", branch: "main", environment: "prod" },
        allow: ["start"],
        cluster: "prod",
      },
      { name: "ops", role: "arn:aws:iam::111111111111:role/people/ops", allow: ["admin"] },
      { name: "forwarder", role: FORWARDER, allow: ["putChanges"] },
      { name: "audit", role: "arn:aws:iam::222222222222:role/audit", allow: ["read"] },
    ],
  }).main;

  it.each([
    ["repo:acme/shop:ref:refs/heads/main", "Allow"],
    ["repo:acme@123/shop@456:ref:refs/heads/main", "Allow"],
    ["repo:acme@123/shop@456:environment:prod", "Allow"],
    ["repo:acme/shop:ref:refs/heads/main-2", undefined],
    ["repo:acme/shop:pull_request", undefined],
    ["repo:acme@123/shop-2@789:ref:refs/heads/main", undefined],
    ["repo:acme-2@999/shop@456:ref:refs/heads/main", undefined],
  ])("to GitHub answer the subject %s with %s", (sub, decision) => {
    const [trust] = at("Grant-shop-ci/Role").AssumeRolePolicyDocument.Statement;
    expect(trust.Principal.Federated).toMatch(/:iam::111111111111:oidc-provider\/token.actions.githubusercontent.com$/);
    const context = {
      "token.actions.githubusercontent.com:sub": sub,
      "token.actions.githubusercontent.com:aud": "sts.amazonaws.com",
    };
    const access = { action: "sts:AssumeRoleWithWebIdentity", resource: "", context };
    expect(decide([{ ...trust, Principal: "*" }], { service: "github" }, access)).toBe(decision);
  });

  it("make a role for GitHub and for a caller in another account, and add to a role of the same account", () => {
    expect(Object.keys(stack.template.Outputs).filter((name) => name.startsWith("GrantRole"))).toEqual([
      "GrantRoleshopci",
      "GrantRoleaudit",
    ]);
    expect(allowed("Grant-shop-ci/Role", "execute-api:Invoke")[0].Resource).toContainEqual(
      expect.stringContaining("POST/v1/runs/prod/*/Check"),
    );
    expect(at("Grant-audit/Role").AssumeRolePolicyDocument.Statement[0].Condition).toEqual({
      ArnEquals: { "aws:PrincipalArn": "arn:aws:iam::222222222222:role/audit" },
    });
    expect(ofType("IAM::Policy").filter(({ Roles }) => Roles.includes("ops"))).toMatchObject([
      { PolicyName: expect.stringContaining("podlesspodlessops") },
    ]);
  });

  it("let another account's forwarder put changes, and nothing else, by the bus's policy", () => {
    expect(ofType("Events::EventBusPolicy")).toMatchObject([
      {
        Statement: {
          Principal: { AWS: FORWARDER },
          Condition: { "ForAllValues:StringEquals": { "events:source": ["podless.cluster"] } },
        },
      },
    ]);
    expect(stack.template.Outputs.BusArn).toBeDefined();
  });
});

it.each([
  [
    { alarmTopic: "arn:aws:sns:us-east-1:111111111111:pager" },
    "alarmTopic: is in us-east-1, but must be in the stack's Region, eu-west-1",
  ],
  [{ kmsKey: KEY.replace("eu-west-1", "us-east-1") }, "kmsKey: is in us-east-1"],
  [
    { grants: [{ name: "a", role: FORWARDER, allow: ["read"], cluster: "prdo" }] },
    'grants[0]: a grant names the unknown cluster "prdo"',
  ],
  [{ functions: { checker: { reservedConcurrency: 5 } } }, "is for functions that answer HTTP"],
  [
    { functions: { feed: { reservedConcurrency: 1, provisionedConcurrency: 2 } } },
    "must not be above reservedConcurrency",
  ],
  [{ permissionsBoundary: "arn:aws:iam::111111111111:policy/b" }, "not its ARN"],
  [{ tags: { "aws:team": "a" } }, "is not a tag's key"],
])("synthesis refuses %j", (input, message) => {
  expect(() => stacksFor(input as ConfigInput)).toThrow(message);
});
