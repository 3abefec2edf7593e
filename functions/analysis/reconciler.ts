import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import type { AnalysisSpec, Metric } from "../../shared/kinds/analysis-run/spec.ts";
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
    mayRestart: ({ spec }) => spec.metrics.every(onlyReads),
    discover,
    mirrorWithReceipt: mirror,
    doctor: async (cluster, context) => (await import("./doctor.ts")).doctor(environment, cluster, context),
  };
}

/** A POST may start a load test, and a Kayenta judgement has no name to be found by. Neither is repeated by choice. */
function onlyReads({ provider: { web, kayenta } }: Metric): boolean {
  return !kayenta && (web?.method || "GET").toUpperCase() === "GET";
}
