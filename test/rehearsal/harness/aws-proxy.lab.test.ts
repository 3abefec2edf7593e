import * as scaling from "@aws-sdk/client-auto-scaling";
import { DynamoDBClient, GetItemCommand, QueryCommand } from "@aws-sdk/client-dynamodb";
import { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Moto, startMoto } from "../../lab/moto.ts";
import { lacks } from "../../lab/programs.ts";
import { deploy, type Deployment } from "./deploy.ts";
import { HOME } from "./synthesize.ts";

const arnOf = (id: string) => ({ "Fn::GetAtt": [id, "Arn"] });
const roleArn = (name: string) => `arn:aws:iam::${HOME.account}:role/${name}`;
const allow = (Action: string, Resource: unknown, Condition?: object) => ({
  Effect: "Allow",
  Action,
  Resource,
  Condition,
});
const resource = (type: string, Properties: object) => ({ Type: `AWS::${type}`, Properties });
const role = (RoleName: string, trusted: string, Statement: object[] = []) =>
  resource("IAM::Role", {
    RoleName,
    AssumeRolePolicyDocument: {
      Statement: [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { AWS: trusted } }],
    },
    Policies: [{ PolicyDocument: { Statement } }],
  });

const Resources = {
  Table: resource("DynamoDB::Table", {
    TableName: "runs",
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: [{ AttributeName: "pk", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "pk", AttributeType: "S" }],
  }),
  Bus: resource("Events::EventBus", { Name: "bus" }),
  QueueWithNoPolicy: resource("SQS::Queue", {}),
  Rule: resource("Events::Rule", {
    EventBusName: { Ref: "Bus" },
    EventPattern: { "detail-type": ["routed"] },
    Targets: [{ Arn: arnOf("QueueWithNoPolicy") }],
  }),
  Trusting: role("trusting", HOME.account),
  Wary: role("wary", "222222222222"),
  Worker: role("worker", HOME.account, [
    allow("dynamodb:*", arnOf("Table"), { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": "mine#*" } }),
    allow("events:PutEvents", arnOf("Bus"), { StringEquals: { "events:source": "mine" } }),
    allow("sts:AssumeRole", "*"),
    allow("autoscaling:TerminateInstanceInAutoScalingGroup", "*", {
      StringEquals: { "aws:ResourceTag/cluster": "mine" },
    }),
  ]),
};

describe.skipIf(lacks("moto", "openssl"))("the rehearsal's AWS", () => {
  let moto: Moto;
  let deployment: Deployment;
  let worker: any;

  beforeAll(async () => {
    moto = await startMoto(HOME);
    deployment = await deploy(
      { configFile: "", asset: String, stacks: [{ name: "s", ...HOME, template: { Resources } }] },
      moto,
    );
    const holder = { functionName: "worker", roleArn: roleArn("worker"), sessionName: "s", expiresAt: Infinity };
    worker = {
      endpoint: deployment.awsUrl,
      region: HOME.region,
      credentials: deployment.iam.issue(holder).credentials,
    };
  });
  afterAll(() => Promise.all([deployment.stop(), moto.stop()]));

  async function expectOnly(allowed: string, refused: string, call: (which: string) => Promise<unknown>) {
    await call(allowed);
    expect(deployment.problems).toEqual([]);
    await expect(call(refused)).rejects.toMatchObject({ name: expect.stringContaining("AccessDenied") });
    expect(deployment.problems.splice(0)).toHaveLength(1);
  }

  const read = (key: string, config = worker) =>
    new DynamoDBClient(config).send(new GetItemCommand({ TableName: "runs", Key: { pk: { S: key } } }));
  const publish = (Source: string, DetailType = "other") =>
    new EventBridgeClient(worker).send(
      new PutEventsCommand({ Entries: [{ EventBusName: "bus", Source, DetailType, Detail: "{}" }] }),
    );

  it("wants a true signature", async () => {
    await expectOnly(worker.credentials.secretAccessKey, "other", (secretAccessKey) =>
      read("mine#1", { ...worker, credentials: { ...worker.credentials, secretAccessKey } }),
    );
  });

  it("limits reads and queries by their partition key", async () => {
    await expectOnly("mine#1", "theirs#1", read);
    await expectOnly("mine#1", "theirs#1", (key) =>
      new DynamoDBClient(worker).send(
        new QueryCommand({
          TableName: "runs",
          KeyConditionExpression: "#key = :key",
          ExpressionAttributeNames: { "#key": "pk" },
          ExpressionAttributeValues: { ":key": { S: key } },
        }),
      ),
    );
  });

  it("limits events by their source", async () => {
    await expectOnly("mine", "theirs", publish);
    expect(deployment.events.map(({ source }) => source)).toEqual(["mine"]);
  });

  it("lets no rule send to a queue whose policy does not admit it", async () => {
    await publish("mine", "routed");
    expect(deployment.problems.splice(0)).toEqual([expect.stringContaining("The rule Rule may not sqs:SendMessage")]);
  });

  it("gives out only a role that trusts the caller", async () => {
    await expectOnly("trusting", "wary", (name) =>
      new STSClient(worker).send(new AssumeRoleCommand({ RoleArn: roleArn(name), RoleSessionName: "test" })),
    );
  });

  it("has no instance refresh under way", async () => {
    const holder = { roleArn: roleArn("operator"), sessionName: "s", expiresAt: Infinity };
    const client = new scaling.AutoScalingClient({ ...worker, credentials: deployment.iam.issue(holder).credentials });
    const reply = await client.send(new scaling.DescribeInstanceRefreshesCommand({ AutoScalingGroupName: "any" }));
    expect(reply.InstanceRefreshes).toEqual([]);
  });

  it("limits termination by the tags of the instance's group", async () => {
    const admin = new scaling.AutoScalingClient(moto.clientConfig);
    const LaunchConfigurationName = "nodes";
    await admin.send(
      new scaling.CreateLaunchConfigurationCommand({
        LaunchConfigurationName,
        ImageId: "ami-12c6146b",
        InstanceType: "t3.small",
      }),
    );
    await expectOnly("mine", "theirs", async (AutoScalingGroupName) => {
      const group = {
        AutoScalingGroupName,
        LaunchConfigurationName,
        MinSize: 1,
        MaxSize: 1,
        AvailabilityZones: [`${HOME.region}a`],
      };
      await admin.send(
        new scaling.CreateAutoScalingGroupCommand({
          ...group,
          Tags: [{ Key: "cluster", Value: AutoScalingGroupName }],
        }),
      );
      const found = await admin.send(
        new scaling.DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [AutoScalingGroupName] }),
      );
      const { InstanceId } = found.AutoScalingGroups![0]!.Instances![0]!;
      await new scaling.AutoScalingClient(worker).send(
        new scaling.TerminateInstanceInAutoScalingGroupCommand({ InstanceId, ShouldDecrementDesiredCapacity: false }),
      );
    });
  });
});
