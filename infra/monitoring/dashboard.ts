import { type Alarm, AlarmStatusWidget, Dashboard, GraphWidget, type Metric } from "aws-cdk-lib/aws-cloudwatch";
import type { Construct } from "constructs";
import type { MetricName } from "../../shared/engine/ports.ts";
import type { PodlessFunction } from "../functions/function.ts";
import type { Watched } from "./alarms.ts";
import { clusterFaults, EACH_MINUTE, stepMetric } from "./metrics.ts";

const SIZE = { width: 8, height: 6 };

export function createDashboard(scope: Construct, { installation, functions }: Watched, alarms: Alarm[]): Dashboard {
  const graph = (title: string, metricOf: (lambda: PodlessFunction) => Metric | undefined): GraphWidget =>
    new GraphWidget({
      ...SIZE,
      title,
      left: functions.flatMap((lambda) => metricOf(lambda)?.with({ label: lambda.definition.name }) ?? []),
    });
  const steps = (title: string, name: MetricName, statistic?: string): GraphWidget =>
    graph(title, ({ inbox, definition }) => inbox && stepMetric(installation, definition.name, name, statistic));

  return new Dashboard(scope, "Dashboard", {
    widgets: [
      [new AlarmStatusWidget({ title: "Alarms", alarms, width: 24, height: 4 })],
      [
        steps("Steps", "Steps"),
        steps("Steps that threw", "StepErrors"),
        steps("Wake lateness, p99 in ms", "WakeLateness", "p99"),
      ],
      [
        steps("Overdue runs", "OverdueRuns"),
        graph("Messages waiting", ({ inbox }) => inbox?.queue.metricApproximateNumberOfMessagesVisible(EACH_MINUTE)),
        new GraphWidget({ ...SIZE, title: "Failed calls, by cluster", left: [clusterFaults(installation)] }),
      ],
      [
        graph("Invocations", ({ handler }) => handler.metricInvocations(EACH_MINUTE)),
        graph("Invocations that crashed or timed out", ({ handler }) => handler.metricErrors(EACH_MINUTE)),
      ],
    ],
  });
}
