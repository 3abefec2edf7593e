import { Cron } from "croner";
import type { Iam } from "./iam.ts";
import type { Queues } from "./queues.ts";
import { sendToMoto, type Harness } from "./harness.ts";

export type Scheduler = ReturnType<typeof createScheduler>;

/** Scheduler is precise to a minute. One-time schedules fire as late here as they ever may. */
const LATENESS_MS = 59_000;

/** Fires schedules, which moto only stores. A schedule is as CreateSchedule and CloudFormation both spell it. */
export function createScheduler(harness: Harness, iam: Iam, queues: Queues) {
  const { resources, timeline, moto, report } = harness;
  const crons = resources("Scheduler::Schedule")
    .map(({ properties }) => properties)
    .filter(({ State }) => State !== "DISABLED");

  function fire({ GroupName = "default", Target }: any, scheduledTime: number) {
    const group = `arn:aws:scheduler:${moto.region}:${moto.account}:schedule-group/${GroupName}`;
    const context = { "aws:SourceArn": group, "aws:SourceAccount": moto.account };
    const assume = { action: "sts:AssumeRole", resource: Target.RoleArn, context };
    if (!iam.allows({ service: "scheduler.amazonaws.com" }, assume)) {
      report(`Scheduler may not assume ${Target.RoleArn} for ${group}.`);
    } else if (!iam.allows({ arn: Target.RoleArn }, { action: "sqs:SendMessage", resource: Target.Arn })) {
      report(`Scheduler's role may not sqs:SendMessage on ${Target.Arn}.`);
    } else {
      const time = new Date(scheduledTime).toISOString().replace(/\.\d+/, "");
      queues.send(Target.Arn, Target.Input.replaceAll("<aws.scheduler.scheduled-time>", time));
    }
  }

  function repeat(schedule: any) {
    const fields = /^cron\((.+) \S+\)$/.exec(schedule.ScheduleExpression)?.[1];
    if (fields === undefined) throw new Error(`The rehearsal cannot play ${schedule.ScheduleExpression}.`);
    const cron = new Cron(fields.replaceAll("?", "*"), { timezone: schedule.ScheduleExpressionTimezone ?? "UTC" });
    const next = cron.nextRun(new Date(timeline.now()))!.getTime();
    timeline.at(next, () => {
      fire(schedule, next);
      repeat(schedule);
    });
  }

  return {
    /** Takes on a one-time schedule that a function has made. */
    created(name: string, schedule: any) {
      const { ScheduleExpression, ScheduleExpressionTimezone = "UTC", GroupName = "default" } = schedule;
      const at = Date.parse(`${/^at\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)$/.exec(ScheduleExpression)?.[1]}Z`);
      if (!/^[\w.-]{1,64}$/.test(name) || ScheduleExpressionTimezone !== "UTC" || !(at > timeline.now())) {
        report(`The schedule ${name} for ${ScheduleExpression} is malformed or in the past, and may never fire.`);
        return;
      }
      timeline.at(at + LATENESS_MS, async () => {
        fire(schedule, at);
        if (schedule.ActionAfterCompletion !== "DELETE") return;
        await sendToMoto(moto, "scheduler", "DELETE", `/schedules/${name}?groupName=${GroupName}`, {});
      });
    },
    /** Fires the template's crons as for this minute: all, or those of one queue. */
    tick(queueArn?: string) {
      const minute = timeline.now() - (timeline.now() % 60_000);
      for (const cron of crons) if (queueArn === undefined || cron.Target.Arn === queueArn) fire(cron, minute);
    },
    startCrons: () => crons.forEach(repeat),
  };
}
