import type { Host } from "../../shared/engine/host.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { InvalidInput } from "../../shared/errors.ts";
import { statusMessageOf } from "../../shared/kinds/analysis-run/invalid-analysis.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { planOf, type MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import { inFlight, resultOf, type AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { isVerdict, stoppedStatus } from "../../shared/kinds/run.ts";
import { earliest, timestamp } from "../../shared/units/time.ts";
import { afterVerdict, atVerdict } from "./aftermath.ts";
import { cancel, cleanUp, type Round } from "./measure.ts";
import { measureAll } from "./measure-all.ts";
import { assess, hasBroken, TERMINATION, type Conclusion } from "./rules/assess.ts";
import { dueAt } from "./rules/due.ts";
import { queryCluster } from "./rules/query-cluster.ts";
import { withMeasurements, type Taken } from "./rules/tally.ts";
import { metricEvents } from "./rules/transitions.ts";
import { dropped, shortMessage, trim } from "./rules/trim.ts";
import { readSecrets } from "./secrets.ts";

export interface Tools extends Pick<Round, "inquire"> {
  readonly host: Host;
}

/** Takes the measurements that are due, assesses them, and says when to come back. */
export async function step(stored: AnalysisRun, context: Context, tools: Tools): Promise<Step<AnalysisStatus>> {
  if (isVerdict(stored.status.phase)) return afterVerdict(stored, context);

  let plans: MetricPlan[];
  let via: string;
  try {
    plans = planOf(stored);
    via = queryCluster(stored, context.config);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const status = { ...stored.status, phase: "Error", message: shortMessage(statusMessageOf(error)) } as const;
    return { status, ...(await atVerdict({ ...stored, status }, context)) };
  }

  const run = { ...stored, status: { startedAt: timestamp(context.now()), ...stored.status } };
  const round: Round = { run, context, via, inquire: tools.inquire, secrets: new Map() };
  const { taken, order } = await act(plans, round, tools.host);
  const assessed = assess(plans, withMeasurements(plans, run.status, taken), order, context.now());
  const status = trim(plans, assessed);
  await Promise.all(plans.map((plan) => cleanUp(plan, dropped(plan, assessed, status), round)));

  const events = metricEvents(run.status, status);
  if (isVerdict(status.phase)) return { status, events, ...(await atVerdict({ ...run, status }, context)) };
  // What is still in flight is cancelled by the next step, once the reason to do so has been stored.
  const wakeAt = hasBroken(status) ? context.now() : earliest(plans.map((plan) => dueAt(plan, status)));
  return { status, events, wakeAt };
}

/** Measures, or if the run is ending, cancels what is in flight. */
async function act(
  plans: readonly MetricPlan[],
  round: Round,
  host: Host,
): Promise<{ taken: Taken[]; order?: Conclusion }> {
  const { run, context } = round;
  const windUp = async (order: Conclusion | undefined): ReturnType<typeof act> => {
    const flying = plans.filter(({ name }) => inFlight(resultOf(run.status, name)));
    return { taken: await Promise.all(flying.map((plan) => cancel(plan, round))), order };
  };

  if (run.stop) return windUp(stoppedStatus(run.stop));
  if (run.spec.terminate) return windUp(TERMINATION);
  if (hasBroken(run.status)) return windUp(undefined);

  const due = plans.filter((plan) => (dueAt(plan, run.status) ?? Infinity) <= context.now());
  // The first step reads the secrets even if nothing is due, so that a missing one is not found out after a long delay.
  if (due.length === 0 && run.status.phase !== "Pending") return { taken: [] };
  try {
    const secrets = await readSecrets(run.spec.args ?? [], { ...keyOf(run.id), context }, host);
    return { taken: await measureAll(due, { ...round, secrets }) };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return windUp({ phase: "Error", message: statusMessageOf(error) });
  }
}
