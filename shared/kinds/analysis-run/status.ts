import type { Phase, RunStatus } from "../run.ts";

/** Argo's `status`, field for field. Times are RFC 3339 with milliseconds, and a counter at zero is left out. */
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

/** Its tally counts every measurement that has finished, kept or not. `count` leaves out the errors. */
export interface MetricResult extends PhaseCounts {
  readonly name: string;
  readonly phase: Phase;
  readonly message?: string;
  readonly dryRun?: boolean;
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
  /** In flight: when to look again. After an error: the earliest retry that the provider will take. */
  readonly resumeAt?: string;
  readonly metadata?: Readonly<Record<string, string>>;
}

/** Starts the message of a metric that ended only because its run did. */
export const CUT_SHORT = "Cut short";
/** Argo's message on a measurement that was cancelled in flight. */
export const TERMINATED = "Metric Terminated";

/** Such a metric's phase says little: Argo calls it Successful after a single measurement of five. */
export function wasCutShort({ message = "" }: MetricResult): boolean {
  return message.startsWith(CUT_SHORT) || message === TERMINATED;
}

export function resultOf(status: AnalysisStatus, metric: string): MetricResult | undefined {
  return status.metricResults?.find(({ name }) => name === metric);
}

export function inFlight(result: MetricResult | undefined): Measurement | undefined {
  const last = result?.measurements.at(-1);
  return last?.finishedAt === undefined ? last : undefined;
}
