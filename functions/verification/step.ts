import { digest } from "../../shared/base/digest.ts";
import { InvalidInput, refuse } from "../../shared/base/errors.ts";
import { jsonBytes } from "../../shared/base/json.ts";
import { timestamp } from "../../shared/base/time.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { isVerdict, keyOf, runId, type NewRun } from "../../shared/kinds/run.ts";
import { analysisOf, clusterTemplates } from "../../shared/kinds/verification/analysis.ts";
import type { Verification } from "../../shared/kinds/verification/kind.ts";
import {
  KIND_OF_STEP,
  planVerification,
  timeoutOf,
  type Child,
  type PlannedStep,
} from "../../shared/kinds/verification/plan.ts";
import { listSteps } from "../../shared/kinds/verification/spec.ts";
import type { StepStatus, VerificationStatus } from "../../shared/kinds/verification/status.ts";
import { stopIfSuperseded } from "./current-revision.ts";
import {
  failureOf,
  oneLine,
  passed,
  running,
  stoppedDuring,
  windDown,
  withChildStatus,
  withRollback,
} from "./verdict.ts";

/** The runs that one step starts are stored with it, beside its own spec and status. */
const MAX_GROUP_BYTES = 120_000;

/** Reads the running steps' children, and starts the next group once all have passed. A child's poke wakes it. */
export async function step(run: Verification, context: Context): Promise<Step<VerificationStatus>> {
  if (isVerdict(run.status.phase)) return { status: run.status };
  const next = await advance(run, context);
  return { ...next, status: withRollback(next.status, run.spec.trigger) };
}

async function advance(run: Verification, context: Context): Promise<Step<VerificationStatus>> {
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

/**
 * Builds the child runs of one group, by step name. For the first group it also validates every later one, so that a
 * mistake in the last step is found before the first begins. Throws `InvalidInput`.
 */
async function childrenToStart(
  run: Verification,
  group: number,
  context: Context,
): Promise<ReadonlyMap<string, NewRun>> {
  const plan = planVerification(run.spec, { config: context.config, cluster: keyOf(run.id).cluster });
  const children = new Map<string, NewRun>();
  const sizes = new Map<number, number>();
  for (const planned of group === 0 ? plan : plan.filter((each) => each.group === group)) {
    const child = runOf(run, planned, planned.child ?? (await analysisChild(run, planned, context)), context);
    if (planned.group === group) children.set(planned.step.name, child);
    const size = (sizes.get(planned.group) ?? 0) + jsonBytes(child);
    sizes.set(planned.group, size);
    if (size > MAX_GROUP_BYTES)
      refuse(["spec", "steps", planned.group], `its runs take more than ${MAX_GROUP_BYTES / 1000} KB together`);
  }
  return children;
}

function runOf(parent: Verification, planned: PlannedStep, child: Child, { now }: Context): NewRun {
  const { name, timeout, ...facts } = child;
  // An id can come again once its run has expired, and that run's children must not answer for this one.
  const occasion = digest([parent.id, parent.createdAt, planned.step.name], 16);
  return {
    ...facts,
    id: runId({ ...planned.placement, kind: KIND_OF_STEP[planned.type].name, name, occasion }),
    startedBy: parent.id,
    deadline: timeout === undefined ? undefined : now() + timeout,
  };
}

async function analysisChild(run: Verification, planned: PlannedStep, context: Context): Promise<Child> {
  const { spec, annotations } = await analysisOf(
    planned,
    run.spec,
    clusterTemplates(planned.placement, context.cluster),
  );
  // Loaded here, since a Verification without an analysis needs no condition language.
  (await import("./check-conditions.ts")).checkConditions(planned, { spec, annotations });
  const name = planned.step.analysis?.templates[0]?.templateName ?? "";
  return { name, spec, annotations, owner: run.owner, revision: run.revision, timeout: timeoutOf(planned) };
}
