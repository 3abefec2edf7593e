import { Alarm, type AlarmProps, type Metric, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { Duration } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import { notificationKind } from "../../shared/kinds/notification/kind.ts";
import type { PodlessFunction } from "../functions/function.ts";
import { clusterFaults, EACH_MINUTE, stepMetric } from "./metrics.ts";

export interface Watched {
  readonly installation: string;
  readonly functions: readonly PodlessFunction[];
  readonly serverErrors: Metric;
}

/** Long enough that one bad minute, which the next tick mends, wakes nobody. */
const LASTING = { datapointsToAlarm: 3, evaluationPeriods: 5 };

/** Each description says what is wrong and where to look, since that is what a pager shows. */
export function createAlarms(scope: Construct, watched: Watched, topicArn: string | undefined): Alarm[] {
  const all = [...Object.entries(fleetAlarms(watched)), ...watched.functions.flatMap((f) => alarmsOf(f, watched))];
  return all.map(([id, props]) => {
    const alarm = new Alarm(scope, id, { ...props, treatMissingData: TreatMissingData.NOT_BREACHING });
    if (topicArn !== undefined) {
      const notify = { bind: () => ({ alarmActionArn: topicArn }) };
      alarm.addAlarmAction(notify);
      alarm.addOkAction(notify);
    }
    return alarm;
  });
}

function fleetAlarms({ installation, serverErrors }: Watched): Record<string, AlarmProps> {
  return {
    // CloudWatch judges each series of a grouped query apart, and notifies for each with its dimension's value.
    ClusterFailing: {
      alarmDescription: "The cluster named as the contributor is down or refuses podless. Run `podless doctor --url`.",
      metric: clusterFaults(installation),
      threshold: 1,
      ...LASTING,
    },
    ApiFailing: {
      alarmDescription: "podless's HTTP API is answering with 5xx. Its access log names the route.",
      metric: serverErrors,
      threshold: 1,
      ...LASTING,
    },
  };
}

function alarmsOf(lambda: PodlessFunction, { installation }: Watched): [string, AlarmProps][] {
  const { definition, inbox, handler, tuning } = lambda;
  if (!inbox) return [];
  const { name } = definition;
  return Object.entries({
    ...(definition.reconciles === notificationKind && {
      NotificationsFailing: {
        alarmDescription:
          "A notification target refuses podless's messages, or stays down. Run `podless doctor --url`.",
        // A delivery that keeps failing is tried at least this often, so the alarm stays raised.
        metric: stepMetric(installation, name, "FailingDeliveries").with({ period: Duration.minutes(30) }),
        threshold: 1,
        evaluationPeriods: 1,
      },
    }),
    [`${name}-dead-letters`]: {
      alarmDescription: `podless's ${name} function gave up on messages. Read its log, then redrive or purge them.`,
      metric: inbox.deadLetters.metricApproximateNumberOfMessagesVisible(EACH_MINUTE),
      threshold: 1,
      evaluationPeriods: 1,
    },
    [`${name}-overdue`]: {
      alarmDescription: `Runs of podless's ${name} function are over a minute late. Check its backlog and errors.`,
      metric: stepMetric(installation, name, "OverdueRuns"),
      threshold: 1,
      ...LASTING,
    },
    [`${name}-runaway`]: {
      alarmDescription:
        `podless's ${name} function may be looping, and Lambda's loop detection is off for it. ` +
        `If the load is real, raise functions.${name}.runawayPerMinute.`,
      metric: handler.metricInvocations(EACH_MINUTE),
      threshold: tuning.runawayPerMinute ?? 3000,
      evaluationPeriods: 10,
    },
  });
}
