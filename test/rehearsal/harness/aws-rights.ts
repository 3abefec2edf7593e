import { AutoScalingClient, DescribeAutoScalingGroupsCommand } from "@aws-sdk/client-auto-scaling";
import type { Received } from "../../lab/http-server.ts";
import type { Access } from "./policy.ts";
import type { Harness } from "./harness.ts";
import { tablesOf } from "./storage.ts";
import { SECRET_SUFFIX } from "./template.ts";

/** An AWS request, whatever its protocol. */
export interface Operation {
  /** As in a signature, such as "sqs". */
  service: string;
  /** Such as "SendMessage". */
  name: string;
  input: any;
  /** The last part of the path, in the APIs that name their resource there. */
  subject: string;
  /** The caller's. */
  account: string;
  region: string;
}

const REST_OPERATIONS: Partial<Record<string, string>> = {
  "POST /schedules": "CreateSchedule",
  "DELETE /schedules": "DeleteSchedule",
  "GET /clusters": "DescribeCluster",
  "GET /2016-08-19": "GetAccountSettings",
};

export function operationOf(request: Received, signed: Pick<Operation, "service" | "account" | "region">): Operation {
  const { method, url, headers, body } = request;
  const type = headers["content-type"] ?? "";
  const fields = new URLSearchParams(type.includes("urlencoded") ? body : url.search);
  const input = type.includes("json") && body !== "" ? JSON.parse(body) : Object.fromEntries(fields);
  const [, first, ...rest] = url.pathname.split("/").map(decodeURIComponent);
  const subject = rest.at(-1) ?? "";
  const named = headers["x-amz-target"]?.toString().split(".").at(-1) ?? input.Action;
  // A longer path is another operation, such as one on a cluster's node group.
  const known = rest.length === 1 ? REST_OPERATIONS[`${method} /${first}`] : undefined;
  const byPath = first === "service" ? subject : known;
  return { ...signed, name: named ?? byPath ?? `${method} ${url.pathname}`, input, subject };
}

type Needs = (operation: Operation, harness: Harness) => Access[] | Promise<Access[]>;

/** What each service asks IAM, after AWS's Service Authorization Reference. A new service needs an entry. */
const NEEDS: Partial<Record<string, Needs>> = {
  dynamodb(operation, harness) {
    const { RequestItems } = operation.input;
    if (!RequestItems) return [tableAccess(operation, operation.input, harness)];
    return Object.entries<any>(RequestItems).flatMap(([TableName, requests]) =>
      (
        requests.Keys?.map((Key: object) => ({ Key })) ??
        requests.map((each: any) => each.PutRequest ?? each.DeleteRequest)
      ).map((each: object) => tableAccess(operation, { TableName, ...each }, harness)),
    );
  },
  sqs: (operation) => [{ action: `sqs:${operation.name.replace(/Batch$/, "")}`, resource: queueArnOf(operation) }],
  events: (operation) =>
    operation.input.Entries.map(({ EventBusName = "default", Source, DetailType }: any) => ({
      ...on(operation, `event-bus/${EventBusName.split("/").at(-1)}`),
      context: { "events:source": Source, "events:detail-type": DetailType },
    })),
  scheduler(operation) {
    const { GroupName, groupName, Target } = operation.input;
    const schedule = on(operation, `schedule/${GroupName ?? groupName ?? "default"}/${operation.subject}`);
    const context = { "iam:PassedToService": "scheduler.amazonaws.com" };
    return Target ? [schedule, { action: "iam:PassRole", resource: Target.RoleArn, context }] : [schedule];
  },
  secretsmanager: (operation) => [on(operation, `secret:${secretNameOf(operation)}${SECRET_SUFFIX}`)],
  sts({ name, input }) {
    if (name === "GetCallerIdentity") return [];
    const context = { "sts:RoleSessionName": input.RoleSessionName, "sts:ExternalId": input.ExternalId };
    return [{ action: `sts:${name}`, resource: input.RoleArn, context }];
  },
  sns: ({ name, input }) => [{ action: `sns:${name}`, resource: input.TopicArn }],
  eks: (operation) => [on(operation, `cluster/${operation.subject}`)],
  lambda: ({ name }) => [{ action: `lambda:${name}`, resource: "*" }],
  monitoring: ({ name }) => [{ action: `cloudwatch:${name}`, resource: "*" }],
  async autoscaling(operation, { moto }) {
    const { name, input, account, region } = operation;
    if (name.startsWith("Describe")) return [{ action: `autoscaling:${name}`, resource: "*" }];
    const client = new AutoScalingClient({ ...moto.clientConfig, region });
    const { AutoScalingGroups = [] } = await client.send(new DescribeAutoScalingGroupsCommand());
    const group = AutoScalingGroups.find(
      ({ AutoScalingGroupName, Instances = [] }) =>
        AutoScalingGroupName === input.AutoScalingGroupName ||
        Instances.some(({ InstanceId }) => InstanceId === input.InstanceId),
    );
    // With no such group, AWS answers with a validation error before it asks IAM about one.
    if (!group) return [];
    const tags = (group.Tags ?? []).flatMap(({ Key, Value }) => [
      [`aws:ResourceTag/${Key}`, Value],
      [`autoscaling:ResourceTag/${Key}`, Value],
    ]);
    const resource = group.AutoScalingGroupARN!.replace(moto.account, account);
    return [{ action: `autoscaling:${name}`, resource, context: Object.fromEntries(tags) }];
  },
};

export async function rightsNeeded(operation: Operation, harness: Harness): Promise<Access[]> {
  const needs = NEEDS[operation.service];
  if (!needs) throw new Error(`The rehearsal does not know which rights ${operation.service} asks for.`);
  const region = { "aws:RequestedRegion": operation.region };
  return (await needs(operation, harness)).map((access) => ({ ...access, context: { ...region, ...access.context } }));
}

export function queueArnOf({ input, region }: Operation): string {
  return `arn:aws:sqs:${region}:${input.QueueUrl.split("/").slice(-2).join(":")}`;
}

export function secretNameOf({ input }: Operation): string {
  return input.SecretId.replace(new RegExp(`^arn:.*?:secret:(.*)${SECRET_SUFFIX}$`), "$1");
}

function on({ service, name, region, account }: Operation, path: string): Access {
  return { action: `${service}:${name}`, resource: `arn:aws:${service}:${region}:${account}:${path}` };
}

function tableAccess(operation: Operation, input: any, harness: Harness): Access {
  const { TableName, IndexName, Key, Item } = input;
  const table = tablesOf(harness).find(({ name }) => name === TableName)?.properties;
  const index = table?.GlobalSecondaryIndexes?.find((each: any) => each.IndexName === IndexName);
  const key = (index ?? table)?.KeySchema.find(({ KeyType }: any) => KeyType === "HASH").AttributeName;
  const value = (Key ?? Item)?.[key] ?? queriedValue(input, key);
  if (value === undefined && operation.name === "Query") throw new Error("The rehearsal cannot find a query's key.");
  const path = `table/${TableName}${IndexName ? `/index/${IndexName}` : ""}`;
  return { ...on(operation, path), context: { "dynamodb:LeadingKeys": Object.values<string>(value ?? {}) } };
}

function queriedValue(
  { KeyConditionExpression = "", ExpressionAttributeNames = {}, ExpressionAttributeValues }: any,
  key: string,
) {
  for (const [, name, value] of KeyConditionExpression.matchAll(/(#?\w+)\s*=\s*(:\w+)/g)) {
    if ((ExpressionAttributeNames[name] ?? name) === key) return ExpressionAttributeValues[value];
  }
  return undefined;
}
