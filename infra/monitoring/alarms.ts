import { Alarm, type AlarmProps, ComparisonOperator, type Metric, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { FilterPattern, type ILogGroup, type JsonPattern, MetricFilter } from "aws-cdk-lib/aws-logs";
import { Duration } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import { notificationKind } from "../../shared/kinds/notification/kind.ts";
import { METRIC_NAMES } from "../../shared/lambda/metric-names.ts";
import type { PodlessFunction } from "../functions/function.ts";
import { clusterFaults, EACH_MINUTE, schedulerFaults, stepMetric } from "./metrics.ts";

export interface Watched {
  readonly installation: string;
  readonly functions: readonly PodlessFunction[];
  readonly serverErrors: Metric;
  readonly accessLog: ILogGroup;
}

/** Long enough that one bad minute, which the next tick mends, wakes nobody. */
const LASTING = { datapointsToAlarm: 3, evaluationPeriods: 5 };

/** Each description says what is wrong and where to look, since that is what a pager shows. */
export function createAlarms(scope: Construct, watched: Watched, topicArn: string | undefined): Alarm[] {
  const all = [
    ...Object.entries(fleetAlarms(watched)),
    ...watched.functions.flatMap((lambda) => [
      ...functionAlarms(lambda),
      ...webhookAlarms(lambda, watched),
      ...reconcilerAlarms(lambda, watched),
    ]),
  ];
  return all.map(([id, props]) => {
    const alarm = new Alarm(scope, id, { treatMissingData: TreatMissingData.NOT_BREACHING, ...props });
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
    SchedulerFailing: {
      alarmDescription:
        "EventBridge Scheduler refuses podless's long waits. SQS holds them meanwhile. Run `podless doctor --url`.",
      metric: schedulerFaults(installation),
      threshold: 1,
      // A wait that SQS holds tries Scheduler again every 15 minutes, so the alarm stays raised.
      datapointsToAlarm: 1,
      evaluationPeriods: 20,
    },
    ApiFailing: {
      alarmDescription: "podless's HTTP API is answering with 5xx. Its access log names the route.",
      metric: serverErrors,
      threshold: 1,
      ...LASTING,
    },
  };
}

function functionAlarms({ definition: { name }, handler }: PodlessFunction): [string, AlarmProps][] {
  return Object.entries({
    [`${name}-errors`]: {
      alarmDescription: `podless's ${name} function keeps crashing or timing out. Read its log.`,
      metric: handler.metricErrors(EACH_MINUTE),
      threshold: 1,
      ...LASTING,
    },
    [`${name}-throttled`]: {
      alarmDescription: `Lambda is throttling podless's ${name} function. Run \`podless doctor --url\` to see the account's concurrency.`,
      metric: handler.metricThrottles(EACH_MINUTE),
      threshold: 1,
      ...LASTING,
    },
  });
}

/** By the end of a webhook's path. Its callers ignore its failures, so nothing else would show them. */
const MISSED_CALLS = {
  pods: {
    metricName: "PodsAdmittedUnsized",
    logged: "a pod was admitted unchanged after a fault",
    harm: "Pods were admitted without being sized",
    when: { evaluationPeriods: 1 },
  },
  changes: {
    metricName: "ChangesNotForwarded",
    logged: "a change was not published, and waits for the resync",
    harm: "Changes are not forwarded, and wait for the next minute's resync",
    when: LASTING,
  },
};

/** A call that is throttled or fails never reaches the function's code, and so it is counted from the access log. */
function webhookAlarms(lambda: PodlessFunction, { installation, accessLog }: Watched): [string, AlarmProps][] {
  return Object.entries(MISSED_CALLS).flatMap(([ending, { metricName, logged, harm, when }]) => {
    const route = lambda.definition.routes?.find(
      ({ access, path }) => access === "token" && path.endsWith(`/${ending}`),
    );
    if (!route) return [];
    const is = (field: string, value: string): JsonPattern => FilterPattern.stringValue(`$.${field}`, "=", value);
    // A filter's dimensions must come from the log's own fields, so the namespace tells the installations apart.
    const metricNamespace = `${METRIC_NAMES.namespace}/${installation}`;
    const counted = { metricNamespace, metricName, metricValue: "1" };
    const refused = FilterPattern.all(
      is("route", `*/${ending}`),
      FilterPattern.any(is("status", "429"), is("status", "5*")),
    );
    new MetricFilter(lambda, "Refused", { ...counted, logGroup: accessLog, filterPattern: refused });
    const faults = new MetricFilter(lambda, "Faults", {
      ...counted,
      logGroup: lambda.logs,
      filterPattern: is("message", logged),
    });
    const alarmDescription = `${harm}. If the API's access log shows 429, raise webhookRateLimit. Otherwise read the log of podless's ${lambda.definition.name} function.`;
    return [
      [
        metricName,
        { alarmDescription, metric: faults.metric({ ...EACH_MINUTE, statistic: "Sum" }), threshold: 1, ...when },
      ],
    ];
  });
}

function reconcilerAlarms(lambda: PodlessFunction, { installation }: Watched): [string, AlarmProps][] {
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
    [`${name}-heartbeat`]: {
      alarmDescription: `podless's ${name} function has handled no tick for five minutes, so its work has stopped. Run \`podless doctor --url\`.`,
      metric: stepMetric(installation, name, "Ticks"),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      threshold: 1,
      evaluationPeriods: 5,
      treatMissingData: TreatMissingData.BREACHING,
    },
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
