import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { providerContextFactory, rangeStep, REACHED_THE_PRESENT, replay } from "../../../functions/analysis/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { counted } from "../../../shared/base/text.ts";
import { formatDuration, MINUTE, type Instant } from "../../../shared/base/time.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind, type AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { planMetrics, type MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { runId } from "../../../shared/kinds/run.ts";
import { onInterrupt } from "../../interrupt.ts";
import type { LocalAccess } from "../../session.ts";
import { isTerminal, liveRegion } from "../../terminal/output.ts";
import type { PreparedAnalysis } from "./prepared.ts";

/** A month of starts a minute apart. */
const MAX_STARTS = 50_000;
/** Replays at once, and so about as many queries. The provider is someone's production system. */
const CONCURRENCY = 6;
const MAX_PAUSE = 2 * MINUTE;

/** An analysis to replay, and what it needs in order to reach its providers. */
export interface Replayable {
  readonly analysis: Omit<PreparedAnalysis, "whereIs">;
  readonly access: LocalAccess;
  readonly secrets?: readonly FileSecret[];
  /** How long a run may take, in virtual milliseconds. */
  readonly timeout?: number;
}

export interface Schedule {
  readonly starts: readonly Instant[];
  /** The time between starts. */
  readonly every: number;
  /** The share of the time that every metric is measured in, up to 1. */
  readonly coverage: number;
}

/** By default each start takes up where the last one's measurements ended, so that no outage can fall between two. */
export function scheduleOf({ analysis, timeout }: Replayable, end: Instant, since: number, given?: number): Schedule {
  const plans = planMetrics(analysis);
  const deciding = plans.every(({ dryRun }) => dryRun) ? plans : plans.filter(({ dryRun }) => !dryRun);
  const watched = Math.min(...deciding.map((plan) => watchedBy(plan, timeout)));
  const every = given ?? watched;
  const count = Math.ceil(since / every);
  if (count > MAX_STARTS) {
    const starts = `${counted(count, "start")}, one every ${formatDuration(every)}`;
    throw new InvalidInput(`that would be ${starts}, and the limit is ${MAX_STARTS}: raise --every, or lower --since`);
  }
  const first = Math.floor((end - since) / MINUTE) * MINUTE;
  const starts = Array.from({ length: count }, (_, index) => Math.round(first + index * every));
  return { starts, every, coverage: Math.min(1, watched / every) };
}

/** How long a metric that passes is measured for. Each measurement stands for its interval, and a lone one for a minute. */
function watchedBy({ count, consecutiveSuccessLimit, interval, initialDelay }: MetricPlan, timeout = Infinity): number {
  if (interval === 0) return MINUTE;
  const inTime = Math.max(1, Math.ceil((timeout - initialDelay) / interval));
  return Math.min(count, consecutiveSuccessLimit, inTime) * interval;
}

export interface Replayed {
  readonly runs: AnalysisRun[];
  readonly interrupted: boolean;
}

/** The runs of a schedule, without those that are too recent to have ended. */
export async function backtest(subject: Replayable, { starts, every }: Schedule): Promise<Replayed> {
  const { runs, interrupted } = await replayAll(subject, starts, every);
  return { runs: runs.filter(({ stop }) => stop !== REACHED_THE_PRESENT), interrupted };
}

/** Replays each start. Where they come at a regular time, `every`, Prometheus is asked for ranges. */
export async function replayAll(subject: Replayable, starts: readonly Instant[], every?: number): Promise<Replayed> {
  const { analysis, access, secrets = [], timeout } = subject;
  const { name, placement, spec, labels, annotations } = analysis;
  using interrupt = onInterrupt();
  const halt = new AbortController();
  void interrupt.promise.then(() => halt.abort());

  const present = Date.now();
  const environment = { deployed: false, env: access.env, secrets };
  const dependencies = { environment, newProviderContext: providerContextFactory(environment) };
  const plans = planMetrics(analysis);
  const longest = Math.max(...plans.map((plan) => plan.initialDelay + (plan.interval && plan.count * plan.interval)));
  const span = {
    from: starts[0] ?? present,
    to: Math.min(present, (starts.at(-1) ?? present) + Math.min(longest, timeout ?? Infinity)),
  };
  const replayContext = {
    ...dependencies,
    fromRanges: every === undefined ? undefined : rangeStep({ ...span, every }, dependencies),
    config: access.config,
    cluster: (cluster = placement.cluster) => access.cluster(cluster),
    present,
    signal: halt.signal,
    async pause(wait: number): Promise<void> {
      if (wait > 0) await sleep(Math.min(wait, MAX_PAUSE), undefined, { signal: halt.signal }).catch(() => undefined);
    },
  };

  const draw = isTerminal() ? liveRegion() : undefined;
  let done = 0;
  const all = await pLimit(CONCURRENCY).map(starts, async (start) => {
    // A start that is answered from memory never leaves the microtask queue, and Ctrl-C would not be seen.
    await setImmediate();
    if (halt.signal.aborted) return [];
    const id = runId({ ...placement, kind: analysisRunKind.name, name, occasion: `replay-${start}` });
    const run = await replay({ id, spec, labels, annotations, startedBy: "a replay" }, start, timeout, replayContext);
    draw?.(++done < starts.length ? [`${done} of ${starts.length}`] : []);
    return [run];
  });
  return { runs: all.flat(), interrupted: interrupt.happened };
}
