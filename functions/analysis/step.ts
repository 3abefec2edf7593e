import { InvalidInput } from "../../shared/base/errors.ts";
import { earliest, timestamp } from "../../shared/base/time.ts";
import type { Context, Environment, Step } from "../../shared/engine/reconciler.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { planMetrics, type MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import { statusMessageOf } from "../../shared/kinds/analysis-run/spec.ts";
import { inFlight, resultOf, type AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, keyOf, stoppedStatus, type RunVerdict } from "../../shared/kinds/run.ts";
import { cleanUpEndedRun, scheduleCleanup } from "./cleanup.ts";
import { cancel, cleanUp, measureAll, type MeasureContext } from "./measure.ts";
import { assess, hasUnsuccessfulMetric, metricEvents, TERMINATION } from "./rules/assess.ts";
import { metricDueAt, withMeasurements, type NewMeasurement } from "./rules/measurement.ts";
import { queryClusterOf } from "./rules/query-cluster.ts";
import { dropped, shortMessage, trim } from "./rules/trim.ts";
import { readSecrets } from "./secrets.ts";

export interface AnalysisDependencies extends Pick<MeasureContext, "newProviderContext"> {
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
    via = queryClusterOf(stored, context.config);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const status = { ...stored.status, phase: "Error", message: shortMessage(statusMessageOf(error)) } as const;
    return { status, ...(await scheduleCleanup({ ...stored, status }, context)) };
  }

  const run = { ...stored, status: { startedAt: timestamp(context.now()), ...stored.status } };
  const measureContext: MeasureContext = {
    run,
    context,
    via,
    newProviderContext: dependencies.newProviderContext,
    secrets: new Map(),
  };
  const { taken, earlyVerdict } = await measureOrCancel(plans, measureContext, dependencies.environment);
  const assessed = assess(plans, withMeasurements(plans, run.status, taken), earlyVerdict, context.now());
  const status = trim(plans, assessed);
  await Promise.all(plans.map((plan) => cleanUp(plan, dropped(plan, assessed, status), measureContext)));

  const events = metricEvents(run.status, status);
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
  measureContext: MeasureContext,
  environment: Environment,
): Promise<{ taken: NewMeasurement[]; earlyVerdict?: RunVerdict }> {
  const { run, context } = measureContext;
  const cancelInFlight = async (earlyVerdict: RunVerdict | undefined): ReturnType<typeof measureOrCancel> => {
    const unfinished = plans.filter(({ name }) => inFlight(resultOf(run.status, name)));
    return { taken: await Promise.all(unfinished.map((plan) => cancel(plan, measureContext))), earlyVerdict };
  };

  if (run.stop) return cancelInFlight(stoppedStatus(run.stop));
  if (run.spec.terminate) return cancelInFlight(TERMINATION);
  if (hasUnsuccessfulMetric(run.status)) return cancelInFlight(undefined);

  const due = plans.filter((plan) => (metricDueAt(plan, run.status) ?? Infinity) <= context.now());
  // The first step reads the secrets even if nothing is due, so that a missing one is not found out after a long delay.
  if (due.length === 0 && run.status.phase !== "Pending") return { taken: [] };
  try {
    const secrets = await readSecrets(run.spec.args ?? [], { ...keyOf(run.id), context }, environment);
    return { taken: await measureAll(due, { ...measureContext, secrets }) };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return cancelInFlight({ phase: "Error", message: statusMessageOf(error) });
  }
}
