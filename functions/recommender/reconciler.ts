import { EgressClient } from "../../shared/egress/client.ts";
import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { recommendationRunKind, type RecommendationSpec } from "../../shared/kinds/recommendation-run/kind.ts";
import type { RecommendationStatus } from "../../shared/kinds/recommendation-run/status.ts";
import { discover } from "./discover.ts";
import { prometheusSource } from "./prometheus/source.ts";
import { step } from "./step.ts";

/** Reads each workload's usage, and stores the recommendations and constraints that the webhook needs. */
export function recommenderReconciler(
  environment: Environment,
  open = prometheusSource(new EgressClient(environment)),
): Reconciler<RecommendationSpec, RecommendationStatus> {
  return {
    kind: recommendationRunKind,
    step: (run, context) => step(run, context, open),
    discover,
    doctor: async (cluster, context) => (await import("./doctor.ts")).doctor(open, cluster, context),
  };
}
