import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { workloadHealthKind, type WorkloadHealthSpec } from "../../shared/kinds/workload-health/kind.ts";
import type { WorkloadHealthStatus } from "../../shared/kinds/workload-health/status.ts";
import { step } from "./step.ts";

/** Judges whether a workload has rolled out: once, or until it has. It changes nothing in the cluster. */
export function workloadHealthReconciler(
  environment: Environment,
): Reconciler<WorkloadHealthSpec, WorkloadHealthStatus> {
  return {
    kind: workloadHealthKind,
    step: (run, context) => step(run, context, environment),
    // The phase is shown beside the reason, which need not begin with the state too.
    explain: ({ status: { state = "", message = "" } }) => ({ reason: message.replace(`${state}: `, "") }),
  };
}
