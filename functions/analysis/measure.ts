import { setTimeout } from "node:timers/promises";
import { messageOf } from "../../shared/base/errors.ts";
import { SECOND, timestamp, type Instant } from "../../shared/base/time.ts";
import { timeoutSignal } from "../../shared/base/timeout.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { argumentValues, substitute } from "../../shared/kinds/analysis-run/arguments.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import type { MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import type { Metric } from "../../shared/kinds/analysis-run/spec.ts";
import { inFlight, resultOf, type AnalysisStatus, type Measurement } from "../../shared/kinds/analysis-run/status.ts";
import type { ProviderContextFactory } from "./providers/context.ts";
import type { ProviderContext } from "./providers/provider.ts";
import { providerOf, retryAfterOf } from "./providers/providers.ts";
import { assessMetrics, hasUnsuccessfulMetric } from "./rules/assess.ts";
import {
  assessProviderResult,
  awaitsData,
  cancelledResult,
  errorResult,
  metricDueAt,
  withMeasurements,
  type MeasurementResult,
  type NewMeasurement,
} from "./rules/measurement.ts";
import { waitingReason } from "./rules/reason.ts";
import { MASK, redacted } from "./rules/redact.ts";
import { shortened } from "./rules/trim.ts";

/** Well inside the function's timeout, so that a provider that hangs costs one measurement and not the whole step. */
const MEASUREMENT_TIMEOUT = 90 * SECOND;
/** A timer may fire just before the clock shows its time. */
const TIMER_SLACK = 5;

/** A metric is not measured out of turn for a provider that answers within this time. */
const SLOW = SECOND;

/**
 * Measures the metrics that are due at the same time, for no longer than the run itself may take. While one waits for
 * a slow provider the others keep their intervals, or they would be blind for that long.
 */
export async function measureAll(
  plans: readonly MetricPlan[],
  measureContext: MeasureContext,
): Promise<AnalysisStatus> {
  const { run, context, sleep = sleepUnlessAborted } = measureContext;
  const deadline = run.deadline ?? Infinity;
  const timeoutMs = Math.min(MEASUREMENT_TIMEOUT, deadline - context.now() + TIMER_SLACK);
  using timeout = timeoutSignal(timeoutMs, context.signal);
  const { signal } = timeout;
  let status = withMeasurements(plans, run.status, []);
  const waiting = new Map<MetricPlan, Promise<void>>();
  const dueAt = (plan: MetricPlan): Instant => (waiting.has(plan) ? undefined : metricDueAt(plan, status)) ?? Infinity;

  async function take(plan: MetricPlan, isLate: boolean): Promise<void> {
    const taken = await measure(plan, { ...measureContext, run: { ...run, status }, context: { ...context, signal } });
    waiting.delete(plan);
    // Neither the run's timeout nor a late start is the provider's fault. The next step ends the run, or asks again.
    const { phase, finishedAt = "" } = taken.measurement;
    if (phase === "Error" && (Date.parse(finishedAt) >= deadline || (isLate && signal.aborted))) return;
    status = assessMetrics(plans, withMeasurements(plans, status, [taken]));
  }

  function takeDue(isLate: boolean): void {
    for (const plan of plans) if (dueAt(plan) <= context.now()) waiting.set(plan, take(plan, isLate));
  }

  takeDue(false);
  const goesOn = (): boolean => !signal.aborted && !hasUnsuccessfulMetric(status) && context.now() < deadline;
  // A lone metric has no other to keep on time.
  if (plans.length === 1) await Promise.all(waiting.values());
  while (waiting.size > 0) {
    const wait = Math.max(SLOW, Math.min(MEASUREMENT_TIMEOUT, ...plans.map((plan) => dueAt(plan) - context.now())));
    const pause = new AbortController();
    const slept = await Promise.race([...waiting.values(), sleep(wait, pause.signal).then(() => true)]);
    pause.abort();
    if (slept && goesOn()) takeDue(true);
  }
  return status;
}

function sleepUnlessAborted(milliseconds: number, signal: AbortSignal): Promise<void> {
  return setTimeout(milliseconds, undefined, { signal, ref: false }).catch(() => undefined);
}

/** What one step needs in order to take measurements. */
export interface MeasureContext {
  readonly run: AnalysisRun;
  readonly context: Context;
  /** The cluster whose Services the run's addresses mean. */
  readonly via: string;
  readonly newProviderContext: ProviderContextFactory;
  /** The values of the arguments that come from Secrets, by the argument's name. */
  readonly secrets: ReadonlyMap<string, string>;
  /** Waits on the clock that `context.now` reads. By default that is the real one. */
  readonly sleep?: (milliseconds: number, signal: AbortSignal) => Promise<void>;
}

/** Takes the metric's next measurement, or looks at the one in flight. A provider's fault is an Error measurement. */
async function measure(plan: MetricPlan, measureContext: MeasureContext): Promise<NewMeasurement> {
  const measurement = await attempt(plan, measureContext, async (pending) => {
    const metric = withSecrets(plan, measureContext.run, measureContext.secrets);
    const provider = await providerOf(metric.provider);
    const providerContext = providerContextFor(plan, measureContext);
    const resumes = pending !== undefined && !awaitsData(pending);
    const providerResult = await (resumes
      ? provider.resume(providerContext, pending.metadata ?? {})
      : provider.measure(providerContext));
    return assessProviderResult(
      providerResult,
      { plan, metric, query: provider.query, shape: provider.shape },
      measureContext.context.now(),
    );
  });
  const isFirst = resultOf(measureContext.run.status, plan.name) === undefined;
  return { metric: plan.name, measurement, metadata: isFirst ? await describe(plan, measureContext) : undefined };
}

/** Ends the metric's measurement in flight. It needs no secret, so that a lost Secret cannot keep a Job running. */
export async function cancel(
  plan: MetricPlan,
  measureContext: MeasureContext,
  handsOff = false,
): Promise<NewMeasurement> {
  const measurement = await attempt(plan, measureContext, async (pending) => {
    const provider = await providerOf(plan.metric.provider);
    const cancels = !handsOff && pending !== undefined && !awaitsData(pending);
    const providerResult = cancels
      ? await provider.terminate(providerContextFor(plan, measureContext), pending.metadata ?? {})
      : undefined;
    const now = measureContext.context.now();
    const cancelled = cancelledResult(providerResult, now);
    if (!pending || cancelled.phase !== "Inconclusive") return cancelled;
    return { ...cancelled, reason: waitingReason(plan, pending, provider.query, now), noData: pending.noData };
  });
  return { metric: plan.name, measurement, cancelled: measurement.phase !== "Failed" && measurement.phase !== "Error" };
}

/** Deletes what trimmed measurements left behind, such as their Jobs. A failure here does not affect the verdict. */
export async function cleanUp(
  plan: MetricPlan,
  dropped: readonly Measurement[],
  measureContext: MeasureContext,
): Promise<void> {
  const traces = dropped.map(({ metadata }) => metadata).filter((metadata) => metadata !== undefined);
  if (traces.length === 0) return;
  try {
    await (await providerOf(plan.metric.provider)).cleanUp(providerContextFor(plan, measureContext), traces);
  } catch (error) {
    measureContext.context.log.warn("could not clean up after old measurements", {
      metric: plan.name,
      error: messageOf(error),
    });
  }
}

async function attempt(
  plan: MetricPlan,
  { run, context, secrets }: MeasureContext,
  work: (pending: Measurement | undefined) => Promise<MeasurementResult>,
): Promise<Measurement> {
  const pending = inFlight(resultOf(run.status, plan.name));
  const startedAt = pending?.startedAt ?? timestamp(context.now());
  const result = await work(pending).catch((error: unknown) =>
    errorResult(messageOf(error), retryAfterOf(error), context.now()),
  );
  const inherited = pending && !awaitsData(pending) ? pending.metadata : undefined;
  return shortened(redacted({ ...result, startedAt, metadata: result.metadata ?? inherited }, [...secrets.values()]));
}

function providerContextFor(
  { name, metric }: MetricPlan,
  { run, context, via, newProviderContext, secrets }: MeasureContext,
): ProviderContext {
  const { count = 0, error = 0 } = resultOf(run.status, name) ?? {};
  return newProviderContext({ run, metric, taken: count + error, context, via, secrets: [...secrets.values()] });
}

async function describe(plan: MetricPlan, { run, secrets }: MeasureContext): Promise<NewMeasurement["metadata"]> {
  const masks = new Map([...secrets.keys()].map((name) => [name, MASK]));
  return (await providerOf(withSecrets(plan, run, masks).provider)).metadata;
}

function withSecrets(plan: MetricPlan, { spec }: AnalysisRun, secrets: MeasureContext["secrets"]): Metric {
  if (secrets.size === 0) return plan.metric;
  const written = spec.metrics.slice(plan.index, plan.index + 1);
  return substitute(written, argumentValues(spec.args, secrets))[0] ?? plan.metric;
}
