import type { Context } from "../../shared/engine/reconciler.ts";
import { SILENT_LOG } from "../../shared/base/log.ts";
import { refuse } from "../../shared/base/errors.ts";
import { analysisRunKind, type AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { planMetrics, type Analysis } from "../../shared/kinds/analysis-run/plan.ts";
import type { AnalysisSpec } from "../../shared/kinds/analysis-run/spec.ts";
import type { AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, type NewRun, type Stop } from "../../shared/kinds/run.ts";
import { formatDuration, type Instant } from "../../shared/base/time.ts";
import { providerOf } from "./providers/providers.ts";
import type { RangeStep } from "./replay-ranges.ts";
import { explain } from "./rules/reason.ts";
import { step, type AnalysisDependencies } from "./step.ts";

/** A week at 30 s. An endless metric with a tiny interval would otherwise query for ever. */
const MAX_STEPS = 25_000;

export const REACHED_THE_PRESENT: Stop = { cause: "timeout", message: "the schedule runs past the present" };
const TOO_LONG: Stop = { cause: "timeout", message: `a replay takes no more than ${MAX_STEPS} steps` };
const INTERRUPTED: Stop = { cause: "user", message: "interrupted" };

interface ReplayContext extends AnalysisDependencies, Pick<Context, "config" | "cluster" | "signal"> {
  /** History ends here. */
  readonly present: Instant;
  /** Really waits, for a provider's rate limit, which no virtual clock can get around. */
  readonly pause: (milliseconds: number) => Promise<void>;
  /** In a backtest, takes the steps whose measurements can be read from a range. */
  readonly fromRanges?: RangeStep;
}

/** Throws for a metric whose provider would answer for the present, whatever time it is asked about. */
export async function checkReplayable(analysis: Analysis): Promise<void> {
  for (const { name, index, metric } of planMetrics(analysis)) {
    const provider = await providerOf(metric.provider);
    if (provider.history) continue;
    const message = `metric ${JSON.stringify(name)} cannot be replayed: the ${provider.name} provider cannot be asked about the past`;
    refuse(["spec", "metrics", index, "provider"], message);
  }
}

/** The run as it would have ended had it begun at `start`: the reconciler's own steps, on a clock that jumps. */
export async function replay(
  wanted: NewRun<AnalysisSpec>,
  start: Instant,
  timeout: number | undefined,
  replayContext: ReplayContext,
): Promise<AnalysisRun> {
  const deadline = start + (timeout ?? Infinity);
  const end = Math.min(deadline, replayContext.present);
  const atEnd: Stop =
    deadline <= replayContext.present
      ? { cause: "timeout", message: `timed out after ${formatDuration(deadline - start)}` }
      : REACHED_THE_PRESENT;

  let now = start;
  let run: AnalysisRun = { ...wanted, createdAt: start, status: analysisRunKind.pending };
  const context = contextWithoutStore(replayContext, () => now);
  for (let steps = 1; ; steps++) {
    const { status, wakeAt = end } =
      (await replayContext.fromRanges?.(run, context)) ?? (await step(run, context, replayContext));
    if (isVerdict(status.phase) && (run.stop || !replayContext.signal.aborted))
      return { ...run, status, endedAt: now, ...explain({ ...run, status }) };
    await replayContext.pause(rateLimitWait(status, now));
    // What an interrupted step measured may be only the interruption.
    run = replayContext.signal.aborted ? { ...run, stop: INTERRUPTED } : { ...run, status };
    if (wakeAt >= end || steps >= MAX_STEPS) run = { ...run, stop: run.stop ?? (wakeAt >= end ? atEnd : TOO_LONG) };
    now = Math.min(wakeAt, end);
  }
}

function rateLimitWait({ metricResults = [] }: AnalysisStatus, now: Instant): number {
  const waits = metricResults.map(({ measurements }) => {
    const { phase, finishedAt = "", resumeAt } = measurements.at(-1) ?? {};
    return phase === "Error" && resumeAt && Date.parse(finishedAt) === now ? Date.parse(resumeAt) - now : 0;
  });
  return Math.max(0, ...waits);
}

function contextWithoutStore({ config, cluster, signal }: ReplayContext, now: Context["now"]): Context {
  const refuse = (): never => {
    throw new Error("a replay has no store");
  };
  const records = { get: refuse, list: refuse, put: refuse, delete: refuse };
  return {
    config,
    cluster,
    signal,
    now,
    log: SILENT_LOG,
    runs: { get: refuse, live: refuse, liveNamed: refuse },
    records,
  };
}
