import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { stageHealthKind, type StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import type { StageHealthStatus } from "../../shared/kinds/stage-health/status.ts";
import { discover } from "./discover.ts";
import { mirror } from "./mirror.ts";
import { step } from "./step.ts";

/** Judges Kargo Stages and Argo CD Applications: once, until they are healthy, or for as long as they exist. */
export function stageHealthReconciler(environment: Environment): Reconciler<StageHealthSpec, StageHealthStatus> {
  return { kind: stageHealthKind, step: (run, context) => step(run, context, environment), discover, mirror };
}
