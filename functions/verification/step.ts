import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { InvalidInput } from "../../shared/errors.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import type { Verification } from "../../shared/kinds/verification/kind.ts";
import { KIND_OF_STEP } from "../../shared/kinds/verification/plan.ts";
import { listSteps } from "../../shared/kinds/verification/spec.ts";
import type { StepStatus, VerificationStatus } from "../../shared/kinds/verification/status.ts";
import { timestamp } from "../../shared/units/time.ts";
import { childrenToStart } from "./children.ts";
import { withChildStatus, oneLine } from "./rules/observe.ts";
import { failureOf, passed, running, stoppedDuring, windDown } from "./rules/verdict.ts";
import { stopIfSuperseded } from "./triggers/sightings.ts";

/** Reads the steps that are running. Once they have all passed, it starts the next. It rests until a child pokes it. */
export async function step(run: Verification, context: Context): Promise<Step<VerificationStatus>> {
  if (isVerdict(run.status.phase)) return { status: run.status };
  const steps = await Promise.all((run.status.steps ?? pendingSteps(run)).map((each) => refreshed(each, context)));

  const stop = run.stop ?? (run.status.ending ? undefined : await stopIfSuperseded(run, context));
  const ending = run.status.ending ?? (stop && stoppedDuring(stop, steps)) ?? failureOf(steps);
  if (ending) return windDown(run.status, steps, ending, context.now());
  if (steps.some(({ phase }) => phase === "Running")) return { status: running(steps) };

  const next = steps.find(({ phase }) => phase === "Pending");
  return next ? begin(run, steps, next.group, context) : { status: passed(steps) };
}

function pendingSteps({ spec }: Verification): StepStatus[] {
  return listSteps(spec).map(({ step: { name }, type, group }) => ({ name, type, group, phase: "Pending" }));
}

async function refreshed(status: StepStatus, { runs, now }: Context): Promise<StepStatus> {
  if (status.phase !== "Running" || !status.run) return status;
  return withChildStatus(status, await runs.get(KIND_OF_STEP[status.type], status.run), now());
}

async function begin(
  run: Verification,
  steps: readonly StepStatus[],
  group: number,
  context: Context,
): Promise<Step<VerificationStatus>> {
  try {
    const children = await childrenToStart(run, group, context);
    const startedAt = timestamp(context.now());
    const started = steps.map((each): StepStatus => {
      const child = children.get(each.name);
      return child ? { ...each, phase: "Running", run: child.id, startedAt } : each;
    });
    return { status: running(started), start: [...children.values()] };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const { status } = windDown(run.status, steps, { phase: "Error", message: oneLine(error.message) }, context.now());
    return { status: group === 0 ? { ...status, refused: true } : status };
  }
}
