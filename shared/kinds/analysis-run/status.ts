import type { ComparedValues } from "../../expr/thresholds.ts";
import type { Phase, RunStatus } from "../run.ts";

/** Argo's `status`, field for field, and a few marked fields of our own. Times are RFC 3339 with milliseconds, and a counter at zero is left out. */
export interface AnalysisStatus extends RunStatus {
  readonly startedAt?: string;
  readonly completedAt?: string;
  /** In the order of the spec. A metric has none until it is first measured. */
  readonly metricResults?: readonly MetricResult[];
  readonly runSummary?: PhaseCounts;
  readonly dryRunSummary?: PhaseCounts;
}

export interface PhaseCounts {
  readonly count?: number;
  readonly successful?: number;
  readonly failed?: number;
  readonly inconclusive?: number;
  readonly error?: number;
}

/** The counts include every finished measurement, even those that were trimmed. `count` leaves out the errors. */
export interface MetricResult extends PhaseCounts {
  readonly name: string;
  readonly phase: Phase;
  readonly message?: string;
  readonly dryRun?: boolean;
  /** Set when the metric ends: whether it ended only because its run did. Argo's status has no such field. */
  readonly cutShort?: boolean;
  /** Ours: how many of its measurements had no data. */
  readonly withoutData?: PhaseCounts;
  readonly consecutiveError?: number;
  readonly consecutiveSuccess?: number;
  readonly metadata?: Readonly<Record<string, string>>;
  /** The newest few, oldest first. */
  readonly measurements: readonly Measurement[];
}

export interface Measurement {
  readonly phase: Phase;
  readonly value?: string;
  readonly message?: string;
  readonly startedAt: string;
  /** Absent while it is in flight. */
  readonly finishedAt?: string;
  /** For a measurement in flight, when to poll it. After an error, the earliest retry that the provider allows. */
  readonly resumeAt?: string;
  readonly metadata?: Readonly<Record<string, string>>;
  /** Ours: why it did not pass, as a sentence that starts with its metric's name. Absent where `message` says it. */
  readonly reason?: string;
  /** Ours: it did not pass for lack of data. */
  readonly noData?: true;
  /** Ours: what its conditions compared with a number, by the expression's text. Absent where that is just `value`. */
  readonly compared?: ComparedValues;
}

/** The phase of a metric that was cut short says little: Argo calls it Successful after one measurement of five. */
export function wasCutShort({ cutShort, message = "" }: MetricResult): boolean {
  // Release 0.1.0 stored no field, and began the message with these words.
  return cutShort ?? (message.startsWith("Cut short") || message === "Metric Terminated");
}

export function resultOf(status: AnalysisStatus, metric: string): MetricResult | undefined {
  return status.metricResults?.find(({ name }) => name === metric);
}

export function inFlight(result: MetricResult | undefined): Measurement | undefined {
  const last = result?.measurements.at(-1);
  return last?.finishedAt === undefined ? last : undefined;
}
