import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import {
  checkReplayable,
  providerContextFactory,
  REACHED_THE_PRESENT,
  replay,
  type ReplayContext,
} from "../../../functions/analysis/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { millisecondsOf, MINUTE, timestamp, type Instant } from "../../../shared/base/time.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind, type AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { endsByItself } from "../../../shared/kinds/analysis-run/plan.ts";
import { runObject } from "../../../shared/kinds/run-object.ts";
import { isVerdict, runId, worse } from "../../../shared/kinds/run.ts";
import { EXIT, EXIT_OF_PHASE, exitWith } from "../../exit.ts";
import { onInterrupt } from "../../interrupt.ts";
import type { OutputOptions } from "../../options.ts";
import type { LocalAccess } from "../../session.ts";
import { isTerminal, liveRegion, note, print, printData } from "../../terminal/output.ts";
import { analysisView } from "../../views/analysis.ts";
import { backtestLines, backtestSummary } from "../../views/backtest.ts";
import { resultLines } from "../../views/show-run.ts";
import { locatedError, type PreparedAnalysis } from "./prepared.ts";

const MAX_STARTS = 10_000;
/** Replays at once, and so about as many queries. The provider is someone's production system. */
const CONCURRENCY = 6;
const MAX_PAUSE = 2 * MINUTE;

export interface ReplayOptions extends OutputOptions {
  readonly at?: Instant;
  readonly since?: string;
  readonly every?: string;
  readonly timeout?: string;
}

/** `--at` alone replays one start. `--since` backtests a start at each `--every`, up to `--at` or the present. */
export async function replayHistory(
  analysis: PreparedAnalysis,
  access: LocalAccess,
  secrets: readonly FileSecret[],
  options: ReplayOptions,
): Promise<void> {
  await checkReplayable(analysis).catch((error: unknown) => {
    throw error instanceof InvalidInput ? locatedError(error.problems, analysis.whereIs) : error;
  });
  const present = Date.now();
  if (options.since === undefined) {
    const [run] = await replayAll(
      [options.at ?? present],
      analysis,
      replayContextFor(access, analysis, secrets, present),
      options,
    );
    if (run && options.output) await printData(runObject(run, analysisRunKind.apiVersion), options.output);
    else if (run) print(...resultLines(run, analysisView.frame(run, present, new Map())));
    return;
  }

  if (options.timeout === undefined && !endsByItself(analysis)) {
    throw new InvalidInput("this analysis may never end by itself: say how long a release would last, with --timeout");
  }
  const starts = startsOf(options.at ?? present, millisecondsOf(options.since), millisecondsOf(options.every ?? "1h"));
  const runs = await replayAll(starts, analysis, replayContextFor(access, analysis, secrets, present), options);
  if (!options.output) {
    print(...backtestLines(runs));
    return;
  }
  await printData(
    { summary: backtestSummary(runs), items: runs.map((run) => runObject(run, analysisRunKind.apiVersion)) },
    options.output,
  );
}

function startsOf(end: Instant, since: number, every: number): Instant[] {
  const count = Math.ceil(since / every);
  if (count > MAX_STARTS)
    throw new InvalidInput(`that would be ${count} starts, and the limit is ${MAX_STARTS}: raise --every`);
  const first = Math.floor((end - since) / MINUTE) * MINUTE;
  return Array.from({ length: count }, (_, index) => Math.round(first + index * every));
}

/** Exits by the worst verdict. Of several starts, those too recent to have ended are left out. */
async function replayAll(
  starts: readonly Instant[],
  analysis: PreparedAnalysis,
  replayContext: Omit<ReplayContext, "signal" | "pause">,
  { timeout }: ReplayOptions,
): Promise<AnalysisRun[]> {
  using interrupt = onInterrupt();
  const halt = new AbortController();
  void interrupt.promise.then(() => halt.abort());
  const pause = async (wait: number): Promise<void> => {
    if (wait > 0) await sleep(Math.min(wait, MAX_PAUSE), undefined, { signal: halt.signal }).catch(() => undefined);
  };

  const { name, placement, spec, labels, annotations } = analysis;
  const draw = isTerminal() ? liveRegion() : undefined;
  let done = 0;
  note(`Replaying ${starts.length === 1 ? "" : `${starts.length} starts `}from ${timestamp(starts[0] ?? 0)}`);
  const all = await pLimit(CONCURRENCY).map(starts, async (start) => {
    if (halt.signal.aborted) return [];
    const id = runId({ ...placement, kind: analysisRunKind.name, name, occasion: `replay-${start}` });
    const wanted = { id, spec, labels, annotations, startedBy: "a replay" };
    const run = await replay(wanted, start, timeout === undefined ? undefined : millisecondsOf(timeout), {
      ...replayContext,
      signal: halt.signal,
      pause,
    });
    draw?.(++done < starts.length ? [`${done} of ${starts.length}`] : []);
    return [run];
  });

  const runs = all.flat().filter(({ stop }) => starts.length === 1 || stop !== REACHED_THE_PRESENT);
  const left = all.flat().length - runs.length;
  if (left > 0) note(`Left out: ${left} of the starts, whose schedules run past the present.`);
  const verdicts = runs.map(({ status }) => status.phase).filter(isVerdict);
  exitWith(
    interrupt.happened ? EXIT.interrupted : EXIT_OF_PHASE[verdicts.reduce(worse, verdicts[0] ?? "Inconclusive")],
  );
  return runs;
}

function replayContextFor(
  access: LocalAccess,
  { placement }: PreparedAnalysis,
  secrets: readonly FileSecret[],
  present: Instant,
): Omit<ReplayContext, "signal" | "pause"> {
  const environment = { deployed: false, env: access.env, secrets };
  return {
    environment,
    newProviderContext: providerContextFactory(environment),
    config: access.config,
    cluster: (name = placement.cluster) => access.cluster(name),
    present,
  };
}
