import { InvalidInput } from "../../shared/base/errors.ts";
import { earliest, MINUTE, timestamp } from "../../shared/base/time.ts";
import type { Context, Environment, Step } from "../../shared/engine/reconciler.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { planMetrics, type MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import { queryClusterOf } from "../../shared/kinds/analysis-run/query-cluster.ts";
import { statusMessageOf } from "../../shared/kinds/analysis-run/spec.ts";
import { inFlight, resultOf, type AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, keyOf, stoppedStatus, type RunVerdict } from "../../shared/kinds/run.ts";
import { cleanUpEndedRun, scheduleCleanup } from "./cleanup.ts";
import { cancel, cleanUp, measureAll, type MeasureContext } from "./measure.ts";
import { assess, hasUnsuccessfulMetric, metricEvents, TERMINATION, unknownFieldEvents } from "./rules/assess.ts";
import { metricDueAt, withMeasurements } from "./rules/measurement.ts";
import { dropped, shortMessage, trim } from "./rules/trim.ts";
import { readSecrets } from "./secrets.ts";
import { fetchStanding, mayMeasureFirst, type Standing } from "./standing.ts";

export interface AnalysisDependencies extends Pick<MeasureContext, "newProviderContext" | "sleep"> {
  readonly environment: Environment;
}

/** Takes the measurements that are due, assesses them, and says when to come back. */
export async function step(
  stored: AnalysisRun,
  context: Context,
  dependencies: AnalysisDependencies,
): Promise<Step<AnalysisStatus>> {
  if (isVerdict(stored.status.phase)) return cleanUpEndedRun(stored, context);

  let plans: MetricPlan[];
  let via: string;
  try {
    plans = planMetrics(stored);
    via = queryClusterOf(keyOf(stored.id), stored.annotations, context.config);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const status = { ...stored.status, phase: "Error", message: shortMessage(statusMessageOf(error)) } as const;
    return { status, ...(await scheduleCleanup({ ...stored, status }, context)) };
  }

  const stepWith = (standing: Standing): Promise<Step<AnalysisStatus>> =>
    measureAndAssess(stored, { plans, via, standing }, context, dependencies);
  if (!(await mayMeasureFirst(stored, context))) return stepWith(await fetchStanding(stored, context));

  const taken = await stepWith({});
  if (!isVerdict(taken.status.phase) && !taken.events?.length) return taken;
  // No verdict, of the run or of a metric, is stored unless the object and its owner were read in the same step.
  const standing = await fetchStanding(stored, context);
  return standing.end ? stepWith(standing) : taken;
}

async function measureAndAssess(
  stored: AnalysisRun,
  { plans, via, standing }: { plans: readonly MetricPlan[]; via: string; standing: Standing },
  context: Context,
  dependencies: AnalysisDependencies,
): Promise<Step<AnalysisStatus>> {
  if (typeof standing.end === "object" && !stored.stop) {
    // The stop is stored before anything is cancelled for it. It brings a step of its own, ahead of this wake.
    return { status: stored.status, stop: [{ id: stored.id, stop: standing.end }], wakeAt: context.now() + MINUTE };
  }

  const run = { ...stored, status: { startedAt: timestamp(context.now()), ...stored.status } };
  const measureContext: MeasureContext = {
    run,
    context,
    via,
    newProviderContext: dependencies.newProviderContext,
    sleep: dependencies.sleep,
    secrets: new Map(),
  };
  const { measured, earlyVerdict } = await measureOrCancel(plans, standing, measureContext, dependencies.environment);
  const assessed = assess(plans, measured, earlyVerdict, context.now());
  const status = trim(plans, assessed);
  if (!standing.handsOff)
    await Promise.all(plans.map((plan) => cleanUp(plan, dropped(plan, assessed, status), measureContext)));

  const warnings = stored.status.phase === "Pending" ? unknownFieldEvents(run.spec) : [];
  const events = [...warnings, ...metricEvents(run.status, status)];
  if (isVerdict(status.phase)) return { status, events, ...(await scheduleCleanup({ ...run, status }, context)) };
  // What is still in flight is cancelled by the next step, once the reason to do so has been stored.
  const wakeAt = hasUnsuccessfulMetric(status)
    ? context.now()
    : earliest(plans.map((plan) => metricDueAt(plan, status)));
  return { status, events, wakeAt };
}

/** Measures, or if the run is ending, cancels what is in flight. */
async function measureOrCancel(
  plans: readonly MetricPlan[],
  { end, handsOff }: Standing,
  measureContext: MeasureContext,
  environment: Environment,
): Promise<{ measured: AnalysisStatus; earlyVerdict?: RunVerdict }> {
  const { run, context } = measureContext;
  const cancelInFlight = async (earlyVerdict: RunVerdict | undefined): ReturnType<typeof measureOrCancel> => {
    const unfinished = plans.filter(({ name }) => inFlight(resultOf(run.status, name)));
    const taken = await Promise.all(unfinished.map((plan) => cancel(plan, measureContext, handsOff)));
    return { measured: withMeasurements(plans, run.status, taken), earlyVerdict };
  };

  if (run.stop) return cancelInFlight(stoppedStatus(run.stop));
  if (end === "pass") return cancelInFlight(TERMINATION);
  if (hasUnsuccessfulMetric(run.status)) return cancelInFlight(undefined);

  const isDue = plans.some((plan) => (metricDueAt(plan, run.status) ?? Infinity) <= context.now());
  // The first step reads the secrets even if nothing is due, so that a missing one is not found out after a long delay.
  if (!isDue && run.status.phase !== "Pending") return { measured: withMeasurements(plans, run.status, []) };
  try {
    const secrets = await readSecrets(run.spec.args ?? [], { ...keyOf(run.id), context }, environment);
    return { measured: await measureAll(plans, { ...measureContext, secrets }) };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return cancelInFlight({ phase: "Error", message: statusMessageOf(error) });
  }
}
