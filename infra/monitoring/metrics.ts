import { Duration } from "aws-cdk-lib/core";
import { MathExpression, Metric } from "aws-cdk-lib/aws-cloudwatch";
import { METRIC_NAMES } from "../../shared/lambda/metric-names.ts";
import type { MetricName } from "../../shared/engine/ports.ts";

export const EACH_MINUTE = { period: Duration.minutes(1) };

/** One of the metrics that a reconciler writes to its log. */
export function stepMetric(installation: string, functionName: string, name: MetricName, statistic = "Sum"): Metric {
  return new Metric({
    ...EACH_MINUTE,
    namespace: METRIC_NAMES.namespace,
    metricName: name,
    dimensionsMap: { [METRIC_NAMES.stack]: installation, [METRIC_NAMES.function]: functionName },
    statistic,
  });
}

/** A series for each cluster that is failing. As a query, it needs no list of the clusters. */
export function clusterFaults(installation: string): MathExpression {
  const { namespace, stack, cluster } = METRIC_NAMES;
  const metric: MetricName = "ClusterFaults";
  return new MathExpression({
    ...EACH_MINUTE,
    expression:
      `SELECT SUM(${metric}) FROM SCHEMA("${namespace}", "${cluster}", "${stack}") ` +
      `WHERE "${stack}" = '${installation}' GROUP BY "${cluster}" ORDER BY SUM() DESC`,
  });
}

/** The waits that Scheduler did not take, in all functions together. */
export function schedulerFaults(installation: string): MathExpression {
  const { namespace, stack, function: byFunction } = METRIC_NAMES;
  const metric: MetricName = "SchedulerFaults";
  return new MathExpression({
    ...EACH_MINUTE,
    expression: `SELECT SUM(${metric}) FROM SCHEMA("${namespace}", "${byFunction}", "${stack}") WHERE "${stack}" = '${installation}'`,
  });
}
