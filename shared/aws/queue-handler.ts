import type { Context, SQSBatchResponse, SQSEvent } from "aws-lambda";
import { connectDeployed } from "../cluster/deployed.ts";
import type { Definition } from "../definition.ts";
import { EVENT_SOURCE } from "../engine/events.ts";
import type { Environment } from "../engine/host.ts";
import type { Engine } from "../engine/platform.ts";
import type { Reconciler } from "../engine/reconciler.ts";
import { once } from "../once.ts";
import { CLIENT_OPTIONS } from "./client-options.ts";
import { deployedRunClient } from "./deployed-backplane.ts";
import { deployedPublisher } from "./deployed-publisher.ts";
import { variable, type Variables } from "./environment.ts";
import { handleBatch } from "./queue-batch.ts";
import type { ScheduleWake } from "./sqs-alarm.ts";
import { lambdaLog, lambdaMeter } from "./telemetry.ts";

type QueueHandler = (event: SQSEvent, context: Pick<Context, "getRemainingTimeInMillis">) => Promise<SQSBatchResponse>;

/** A reconciler as a Lambda function on its queue. It is wired at load, so a missing variable fails at once. */
export function queueHandler(definition: Definition, create: (environment: Environment) => Reconciler, env: Variables): QueueHandler {
  const runClient = deployedRunClient(env, deployedSchedule(env));
  const { meter, flush } = lambdaMeter(variable(env, "PODLESS_STACK"), definition.name);
  const engine: Engine = {
    ...runClient,
    publisher: deployedPublisher(env, EVENT_SOURCE),
    connect: connectDeployed(runClient.config, { functionName: definition.name, env }),
    log: lambdaLog(definition.name),
    meter,
    definition,
    reconciler: create({ deployed: true, env, secrets: [] }),
  };
  return (event, context) =>
    handleBatch(engine, event.Records, () => context.getRemainingTimeInMillis()).finally(flush);
}

/** Most waits are short, so Scheduler's client loads on first use. */
function deployedSchedule(env: Variables): ScheduleWake {
  const target = {
    group: variable(env, "PODLESS_SCHEDULE_GROUP"),
    queueArn: variable(env, "PODLESS_QUEUE_ARN"),
    roleArn: variable(env, "PODLESS_SCHEDULER_ROLE"),
  };
  const schedule = once(async () => (await import("./scheduler.ts")).scheduler(CLIENT_OPTIONS, target));
  return async (wake, dueAt) => (await schedule())(wake, dueAt);
}
