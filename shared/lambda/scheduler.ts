import { CreateScheduleCommand, SchedulerClient, type SchedulerClientConfig } from "@aws-sdk/client-scheduler";
import { digest } from "../base/digest.ts";
import { SECOND, timestamp } from "../base/time.ts";
import { withTimeout } from "../base/timeout.ts";
import { isAwsError } from "./environment.ts";
import type { ScheduleWake } from "./sqs-work-queue.ts";

/** Scheduler may fire up to a minute late, so aim early and let the queue cover the rest. */
const LEAD = 65 * SECOND;
/** Without a route to Scheduler the call hangs, and the step needs the rest of its time to fall back to SQS. */
const TIMEOUT_MS = 7 * SECOND;

interface SchedulerTarget {
  readonly group: string;
  readonly queueArn: string;
  readonly roleArn: string;
}

export function scheduler(config: SchedulerClientConfig, { group, queueArn, roleArn }: SchedulerTarget): ScheduleWake {
  const client = new SchedulerClient(config);
  return async (wake, dueAt) => {
    // The time is part of the name, because a wake can be rescheduled and a schedule's name cannot be reused.
    const name = digest([JSON.stringify(wake), dueAt], 48);
    const command = new CreateScheduleCommand({
      Name: name,
      GroupName: group,
      ClientToken: name,
      ScheduleExpression: `at(${timestamp(dueAt - LEAD).slice(0, 19)})`,
      ScheduleExpressionTimezone: "UTC",
      FlexibleTimeWindow: { Mode: "OFF" },
      ActionAfterCompletion: "DELETE",
      Target: { Arn: queueArn, RoleArn: roleArn, Input: JSON.stringify(wake) },
    });
    try {
      await withTimeout(TIMEOUT_MS, (abortSignal) => client.send(command, { abortSignal }));
    } catch (error) {
      // An earlier try made this very schedule.
      if (!isAwsError(error, "ConflictException")) throw error;
    }
  };
}
