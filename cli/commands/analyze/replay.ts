import { checkReplayable } from "../../../functions/analysis/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { counted } from "../../../shared/base/text.ts";
import { millisecondsOf, timestamp, type Instant } from "../../../shared/base/time.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind, type AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { endsByItself } from "../../../shared/kinds/analysis-run/plan.ts";
import { runObject } from "../../../shared/kinds/run-object.ts";
import { isVerdict, worse } from "../../../shared/kinds/run.ts";
import { EXIT, EXIT_OF_PHASE, exitWith } from "../../exit.ts";
import type { OutputOptions, ReportOptions } from "../../options.ts";
import { writeReports } from "../../reports/verdict.ts";
import type { LocalAccess } from "../../session.ts";
import { note, print, printData } from "../../terminal/output.ts";
import { analysisView } from "../../views/analysis.ts";
import { backtestLines, backtestSummary } from "../../views/backtest.ts";
import { resultLines } from "../../views/show-run.ts";
import { backtest, replayAll, scheduleOf, type Replayable } from "./backtest.ts";
import { locatedError, type PreparedAnalysis } from "./prepared.ts";

export interface ReplayOptions extends OutputOptions, ReportOptions {
  readonly at?: Instant;
  readonly since?: string;
  readonly every?: string;
  readonly timeout?: string;
}

/** `--at` alone replays one start. `--since` backtests many, up to `--at` or the present. */
export async function replayHistory(
  analysis: PreparedAnalysis,
  access: LocalAccess,
  secrets: readonly FileSecret[],
  { at = Date.now(), output, junit, markdown, outputs, ...durations }: ReplayOptions,
): Promise<void> {
  await checkReplayable(analysis).catch((error: unknown) => {
    throw error instanceof InvalidInput ? locatedError(error.problems, analysis.whereIs) : error;
  });
  const [since, every, timeout] = [durations.since, durations.every, durations.timeout].map((text) =>
    text === undefined ? undefined : millisecondsOf(text),
  );
  const subject = { analysis, access, secrets, timeout };
  if (since === undefined) return replayOne(subject, at, { output, junit, markdown, outputs });

  if (timeout === undefined && !endsByItself(analysis)) {
    throw new InvalidInput("this analysis may never end by itself: say how long a release would last, with --timeout");
  }
  const schedule = scheduleOf(subject, at, since, every);
  const { starts, coverage } = schedule;
  note(`Replaying ${counted(starts.length, "start")} from ${timestamp(starts[0] ?? at)}`);
  const { runs, interrupted } = await backtest(subject, schedule);
  const left = starts.length - runs.length;
  if (left > 0 && !interrupted) note(`Left out: ${left} of the starts, whose schedules run past the present.`);
  exitByWorst(runs, interrupted);
  if (!interrupted) writeReports({ junit, markdown, outputs }, runs);
  if (output) {
    const items = runs.map((run) => runObject(run, analysisRunKind.apiVersion));
    await printData({ summary: backtestSummary(runs), coverage, items }, output);
  } else print(...backtestLines(runs, schedule));
}

async function replayOne(subject: Replayable, at: Instant, options: ReplayOptions): Promise<void> {
  const { output } = options;
  note(`Replaying from ${timestamp(at)}`);
  const { runs, interrupted } = await replayAll(subject, [at]);
  exitByWorst(runs, interrupted);
  writeReports(options, runs);
  const [run] = runs;
  if (run && output) await printData(runObject(run, analysisRunKind.apiVersion), output);
  else if (run) print(...resultLines(run, analysisView.frame(run, Date.now(), new Map())));
}

function exitByWorst(runs: readonly AnalysisRun[], interrupted: boolean): void {
  const verdicts = runs.map(({ status }) => status.phase).filter(isVerdict);
  exitWith(interrupted ? EXIT.interrupted : EXIT_OF_PHASE[verdicts.reduce(worse, verdicts[0] ?? "Inconclusive")]);
}
