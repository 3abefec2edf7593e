import { setMaxListeners } from "node:events";
import type { MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import { SECOND } from "../../shared/units/time.ts";
import { measure, type MeasureContext } from "./measure.ts";
import type { NewMeasurement } from "./rules/tally.ts";

/** Well inside the function's timeout, so that a provider that hangs costs one measurement and not the whole step. */
const MEASUREMENT_TIMEOUT = 90 * SECOND;
/** A timer may fire just before the clock shows its time. */
const TIMER_SLACK = 5;

/** Measures the metrics at the same time, for no longer than the run itself may take. */
export async function measureAll(plans: readonly MetricPlan[], measureContext: MeasureContext): Promise<NewMeasurement[]> {
  const { run, context } = measureContext;
  const deadline = run.deadline ?? Infinity;
  const patience = new AbortController();
  const timer = setTimeout(
    () => patience.abort(),
    Math.min(MEASUREMENT_TIMEOUT, deadline - context.now() + TIMER_SLACK),
  );
  const signal = AbortSignal.any([context.signal, patience.signal]);
  setMaxListeners(0, signal);
  try {
    const taken = await Promise.all(plans.map((plan) => measure(plan, { ...measureContext, context: { ...context, signal } })));
    // The run's timeout is not the provider's fault. The next step ends the run for it.
    return taken.filter(
      ({ measurement: { phase, finishedAt = "" } }) => phase !== "Error" || Date.parse(finishedAt) < deadline,
    );
  } finally {
    clearTimeout(timer);
  }
}
