import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Log, LogFields } from "../base/log.ts";
import type { Meter } from "../engine/ports.ts";
import { METRIC_NAMES } from "./metric-names.ts";
import { sourceFrames } from "./source-frames.ts";

/** One JSON object a line. */
export function lambdaLog(functionName: string): Log {
  const logger = new Logger({ serviceName: functionName });
  const readable = (fields: LogFields = {}): Record<string, unknown> =>
    typeof fields.frames === "string" ? { ...fields, frames: sourceFrames(fields.frames) } : fields;
  return {
    info: (message, fields) => logger.info(message, readable(fields)),
    warn: (message, fields) => logger.warn(message, readable(fields)),
    error: (message, fields) => logger.error(message, readable(fields)),
  };
}

/** Metrics in CloudWatch's embedded format: `flush` writes log lines, and makes no call. */
export function lambdaMeter(stack: string, functionName: string): { meter: Meter; flush: () => void } {
  const lines = new Map<string, Metrics>();

  function lineFor(dimension: string, value: string): Metrics {
    const key = `${dimension}=${value}`;
    let metrics = lines.get(key);
    if (!metrics) {
      metrics = new Metrics({ namespace: METRIC_NAMES.namespace });
      // Powertools adds a `service` dimension of its own.
      metrics.clearDefaultDimensions();
      metrics.setDefaultDimensions({ [METRIC_NAMES.stack]: stack, [dimension]: value });
      lines.set(key, metrics);
    }
    return metrics;
  }

  return {
    meter(name, value, cluster) {
      const line =
        cluster === undefined ? lineFor(METRIC_NAMES.function, functionName) : lineFor(METRIC_NAMES.cluster, cluster);
      line.addMetric(name, name === "WakeLateness" ? MetricUnit.Milliseconds : MetricUnit.Count, value);
    },
    flush() {
      for (const metrics of lines.values()) if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    },
  };
}
