import { digest } from "../../shared/digest.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { refuse } from "../../shared/errors.ts";
import { jsonBytes } from "../../shared/kinds/analysis-run/limits.ts";
import { keyOf, runId } from "../../shared/kinds/run-id.ts";
import type { NewRun } from "../../shared/kinds/run.ts";
import { analysisOf, clusterTemplates } from "../../shared/kinds/verification/analysis.ts";
import { timeoutOf, type Child } from "../../shared/kinds/verification/children.ts";
import type { Verification } from "../../shared/kinds/verification/kind.ts";
import { KIND_OF_STEP, planVerification, type PlannedStep } from "../../shared/kinds/verification/plan.ts";

/** The runs that one step starts are stored with it, beside its own spec and status. */
const MAX_GROUP_BYTES = 120_000;

/**
 * The runs of one group, by step. For the first group it makes those of all the others too, only to check them, so
 * that a mistake in the last step is found before the first has begun. Throws `InvalidInput`.
 */
export async function childrenToStart(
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
