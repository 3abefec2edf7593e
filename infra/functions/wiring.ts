import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Rule, RuleTargetInput, type IEventBus } from "aws-cdk-lib/aws-events";
import { SqsQueue } from "aws-cdk-lib/aws-events-targets";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import { Stack } from "aws-cdk-lib/core";
import type { Config } from "../../shared/config/config.ts";
import { accessRolePattern } from "../../shared/config/identity.ts";
import { SELF_TEST_TYPE } from "../../shared/controller/doctor/self-test.ts";
import { needsCluster, watchedKinds, type AwsRight, type Definition } from "../../shared/engine/definition.ts";
import { changePattern, EVENT_SOURCE } from "../../shared/engine/events.ts";
import { SELF_TEST_SOURCE } from "../../shared/engine/messages.ts";
import { SLOW_QUEUE } from "../../shared/engine/ports.ts";
import { allow, allowAll } from "../allow.ts";
import { answers, sendsTo } from "../plan.ts";
import { tableRights } from "../table.ts";
import type { PodlessFunction } from "./function.ts";
import type { Inbox } from "./inbox.ts";
import { secretRights } from "./kubeconfig-secrets.ts";
import type { Schedules } from "./schedules.ts";

/** What the functions of one installation share. */
interface Shared {
  readonly config: Config;
  readonly table: ITable;
  readonly bus: IEventBus;
  readonly hookKey: ISecret;
  readonly schedules: Schedules;
  readonly functions: readonly PodlessFunction[];
}

/** Gives a function what its definition asks for. Each part grants a permission and says where to use it. */
export function wire(lambda: PodlessFunction, shared: Shared): void {
  for (const part of [toTable, toQueues, toSchedules, toBus, toHookKey, toClusters]) part(lambda, shared);
  allowAll(lambda.role, lambda.definition.aws?.(shared.config) ?? []);
}

function toTable(lambda: PodlessFunction, { table }: Shared): void {
  const rights = tableRights(table.tableArn, lambda.definition);
  for (const right of rights) allow(lambda.role, right);
  if (rights.length > 0) lambda.tell("PODLESS_TABLE", table.tableName);
}

function toQueues(lambda: PodlessFunction, { functions }: Shared): void {
  const inboxes = functions
    .filter(({ definition }) => sendsTo(lambda.definition, definition))
    .flatMap(({ inbox }) => inbox ?? []);
  const slow = lambda.inbox?.slowQueue;
  const queues = [...inboxes, ...(slow ? [{ kind: SLOW_QUEUE, queue: slow }] : [])];
  allow(lambda.role, { actions: ["sqs:SendMessage"], resources: queues.map(({ queue }) => queue.queueArn) });
  const urls = Object.fromEntries(queues.map(({ kind, queue }) => [kind, queue.queueUrl]));
  lambda.tell("PODLESS_QUEUES", JSON.stringify(urls));
}

function toSchedules(lambda: PodlessFunction, { schedules }: Shared): void {
  if (!lambda.inbox) return;
  schedules.serve(lambda.definition.name, lambda.inbox.queue, lambda.role);
  lambda.tell("PODLESS_QUEUE_ARN", lambda.inbox.queue.queueArn);
  lambda.tell("PODLESS_SCHEDULE_GROUP", schedules.group.ref);
  lambda.tell("PODLESS_SCHEDULER_ROLE", schedules.role.roleArn);
}

function toBus(lambda: PodlessFunction, { bus, config }: Shared): void {
  const { definition, inbox } = lambda;
  if (inbox) routeChanges(bus, inbox, definition, config);
  if (inbox) routeEvents(bus, inbox, definition);
  const sources = [...(inbox ? [EVENT_SOURCE, SELF_TEST_SOURCE] : []), ...(definition.publishes ?? [])];
  if (sources.length === 0) return;
  // Teams roll back on a verdict, so a function that anyone can call must not be able to announce one.
  allow(lambda.role, { actions: ["events:PutEvents"], resources: [bus.eventBusArn], conditions: onlySources(sources) });
  lambda.tell("PODLESS_BUS", bus.eventBusName);
}

/** A request has a source for each of its events. `ForAllValues` alone would also pass one that has none. */
export function onlySources(sources: readonly string[]): NonNullable<AwsRight["conditions"]> {
  return { "ForAllValues:StringEquals": { "events:source": sources }, Null: { "events:source": "false" } };
}

function toHookKey(lambda: PodlessFunction, { hookKey }: Shared): void {
  if (!answers(lambda.definition, "token") && !lambda.definition.readsHookKey) return;
  allow(lambda.role, { actions: ["secretsmanager:GetSecretValue"], resources: [hookKey.secretArn] });
  lambda.tell("PODLESS_HOOK_KEY", hookKey.secretArn);
}

function toClusters(lambda: PodlessFunction, { config }: Shared): void {
  const { definition, role } = lambda;
  const clusters = Object.entries(config.clusters)
    .filter(([name]) => needsCluster(config, definition, name))
    .map(([, cluster]) => cluster);
  const secrets = clusters.flatMap(({ kubeconfig }) => kubeconfig?.secret ?? []);
  for (const right of secretRights(config.instanceId, secrets)) allow(role, right);

  if (!clusters.some(({ eks }) => eks)) return;
  allow(role, {
    actions: ["sts:AssumeRole"],
    resources: [`arn:\${partition}:iam::*:role/${accessRolePattern(definition.name)}`],
    wildcardReason: "One policy cannot list a role for each cluster. Each of those roles names whom it trusts.",
  });
  lambda.tell("PODLESS_ACCOUNT", Stack.of(lambda).account);
  lambda.tell("PODLESS_PARTITION", Stack.of(lambda).partition);
}

/** Brings a reconciler the changes to the kinds that it watches. One rule serves every cluster. */
function routeChanges(bus: IEventBus, inbox: Inbox, definition: Definition, config: Config): void {
  const kinds = watchedKinds(config, definition);
  if (kinds.length === 0) return;
  const pattern = changePattern(kinds);
  new Rule(inbox, "Changes", {
    description: `Changes to the objects that podless's ${definition.name} function watches`,
    eventBus: bus,
    eventPattern: { ...pattern, source: [...pattern.source, SELF_TEST_SOURCE] },
    targets: [new SqsQueue(inbox.queue, { message: RuleTargetInput.fromEventPath("$.detail") })],
  });
}

/** Brings a function the events that it subscribes to, whole. */
function routeEvents(bus: IEventBus, inbox: Inbox, { name, subscribes }: Definition): void {
  if (!subscribes) return;
  new Rule(inbox, "Events", {
    description: `The events that podless's ${name} function subscribes to`,
    eventBus: bus,
    eventPattern: { source: [EVENT_SOURCE, SELF_TEST_SOURCE], detailType: [...subscribes, SELF_TEST_TYPE] },
    targets: [new SqsQueue(inbox.queue)],
  });
}
