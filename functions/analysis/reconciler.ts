import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import type { AnalysisSpec } from "../../shared/kinds/analysis-run/spec.ts";
import type { AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { discover } from "./discover.ts";
import { mirror } from "./mirror.ts";
import { providerContextFactory } from "./providers/context.ts";
import { explain } from "./rules/reason.ts";
import { step } from "./step.ts";

/** Runs Argo Rollouts' AnalysisRuns. */
export function analysisReconciler(environment: Environment): Reconciler<AnalysisSpec, AnalysisStatus> {
  const dependencies = { environment, newProviderContext: providerContextFactory(environment) };
  return {
    kind: analysisRunKind,
    step: (run, context) => step(run, context, dependencies),
    explain,
    discover,
    mirrorWithReceipt: mirror,
    doctor: async (cluster, context) => (await import("./doctor.ts")).doctor(environment, cluster, context),
  };
}
