import { messageOf } from "../../shared/errors.ts";
import { argumentValues, substitute } from "../../shared/kinds/analysis-run/arguments.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import type { MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import type { Metric } from "../../shared/kinds/analysis-run/spec.ts";
import { inFlight, resultOf, type Measurement } from "../../shared/kinds/analysis-run/status.ts";
import { timestamp } from "../../shared/units/time.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { ProviderContextFactory } from "./providers/inquiry.ts";
import type { ProviderContext } from "./providers/provider.ts";
import { providerOf, retryAfterOf } from "./providers/providers.ts";
import { awaitsData, cancelledResult, errorResult, assessProviderResult, type MeasurementResult } from "./rules/measurement.ts";
import { MASK, redacted } from "./rules/redact.ts";
import type { NewMeasurement } from "./rules/tally.ts";

/** One step's dealings with providers. */
export interface MeasureContext {
  readonly run: AnalysisRun;
  readonly context: Context;
  /** The cluster whose Services the run's addresses mean. */
  readonly via: string;
  readonly newProviderContext: ProviderContextFactory;
  /** The values of the arguments that come from Secrets, by the argument's name. */
  readonly secrets: ReadonlyMap<string, string>;
}

/** Takes the metric's next measurement, or looks at the one in flight. A provider's fault is an Error measurement. */
export async function measure(plan: MetricPlan, measureContext: MeasureContext): Promise<NewMeasurement> {
  const measurement = await attempt(plan, measureContext, async (pending) => {
    const metric = withSecrets(plan, measureContext.run, measureContext.secrets);
    const provider = await providerOf(metric.provider);
    const providerContext = providerContextFor(plan, measureContext);
    const resumes = pending !== undefined && !awaitsData(pending);
    const outcome = await (resumes ? provider.resume(providerContext, pending.metadata ?? {}) : provider.measure(providerContext));
    return assessProviderResult(outcome, { plan, metric, query: provider.query, shape: provider.shape }, measureContext.context.now());
  });
  const isFirst = resultOf(measureContext.run.status, plan.name) === undefined;
  return { metric: plan.name, measurement, metadata: isFirst ? await describe(plan, measureContext) : undefined };
}

/** Ends the metric's measurement in flight. It needs no secret, so that a lost Secret cannot keep a Job running. */
export async function cancel(plan: MetricPlan, measureContext: MeasureContext): Promise<NewMeasurement> {
  const measurement = await attempt(plan, measureContext, async (pending) => {
    const provider = await providerOf(plan.metric.provider);
    const cancels = pending !== undefined && !awaitsData(pending);
    const outcome = cancels ? await provider.terminate(providerContextFor(plan, measureContext), pending.metadata ?? {}) : undefined;
    return cancelledResult(outcome, measureContext.context.now());
  });
  return { metric: plan.name, measurement };
}

/** Removes what measurements that are no longer kept left behind. No verdict depends on it. */
export async function cleanUp(plan: MetricPlan, dropped: readonly Measurement[], measureContext: MeasureContext): Promise<void> {
  const traces = dropped.map(({ metadata }) => metadata).filter((metadata) => metadata !== undefined);
  if (traces.length === 0) return;
  try {
    await (await providerOf(plan.metric.provider)).cleanUp(providerContextFor(plan, measureContext), traces);
  } catch (error) {
    measureContext.context.log.warn("could not clean up after old measurements", { metric: plan.name, error: messageOf(error) });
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
  return redacted({ ...result, startedAt, metadata: result.metadata ?? inherited }, [...secrets.values()]);
}

function providerContextFor({ name, metric }: MetricPlan, { run, context, via, newProviderContext, secrets }: MeasureContext): ProviderContext {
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
