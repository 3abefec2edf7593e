import { Stack } from "aws-cdk-lib/core";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { CfnSchedule, CfnScheduleGroup } from "aws-cdk-lib/aws-scheduler";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { Tick } from "../../shared/engine/messages.ts";
import { allow } from "../allow.ts";

const SCHEDULER = "scheduler.amazonaws.com";
const TICK: Tick = { type: "tick", scheduledTime: "<aws.scheduler.scheduled-time>" };

/** The group that holds the minute crons and every long wait, and the role that delivers them. */
export class Schedules extends Construct {
  readonly group: CfnScheduleGroup;
  readonly role: Role;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.group = new CfnScheduleGroup(this, "Group");
    this.role = new Role(this, "Role", {
      description: "Lets EventBridge Scheduler deliver podless's ticks and wakes",
      assumedBy: new ServicePrincipal(SCHEDULER, {
        conditions: {
          StringEquals: { "aws:SourceAccount": Stack.of(this).account, "aws:SourceArn": this.group.attrArn },
        },
      }),
    });
  }

  /** Sends the queue a tick each minute, and lets `waiter` set wakes. */
  serve(name: string, queue: IQueue, waiter: Role): void {
    allow(this.role, { actions: ["sqs:SendMessage"], resources: [queue.queueArn] });
    const cron = new CfnSchedule(this, `${name}-tick`, {
      description: `The minute tick of podless's ${name} function`,
      groupName: this.group.ref,
      scheduleExpression: "cron(* * * * ? *)",
      flexibleTimeWindow: { mode: "OFF" },
      target: {
        arn: queue.queueArn,
        roleArn: this.role.roleArn,
        input: JSON.stringify(TICK),
        // The next tick does all that a lost one would have done.
        retryPolicy: { maximumEventAgeInSeconds: 60, maximumRetryAttempts: 3 },
      },
    });
    cron.node.addDependency(this.role);

    allow(waiter, {
      actions: ["scheduler:CreateSchedule"],
      resources: [Stack.of(this).formatArn({ service: "scheduler", resource: `schedule/${this.group.ref}/*` })],
      wildcardReason: "Each wait is a schedule that is named at run time. All are in this installation's own group.",
    });
    allow(waiter, {
      actions: ["iam:PassRole"],
      resources: [this.role.roleArn],
      conditions: { StringEquals: { "iam:PassedToService": SCHEDULER } },
    });
  }
}
