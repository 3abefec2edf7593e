import type { Environment } from "../../shared/engine/host.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { EgressClient } from "../../shared/http/network.ts";
import {
  recommendationRunKind,
  type RecommendationSpec,
  type RecommendationStatus,
} from "../../shared/kinds/recommendation-run.ts";
import { discover } from "./discover.ts";
import { prometheusSource } from "./prometheus/source.ts";
import { step } from "./step.ts";

/** Learns what each workload uses, and keeps in the store all that the webhook needs to know. */
export function recommenderReconciler(
  environment: Environment,
  open = prometheusSource(new EgressClient(environment)),
): Reconciler<RecommendationSpec, RecommendationStatus> {
  return {
    kind: recommendationRunKind,
    step: (run, context) => step(run, context, open),
    discover,
    doctor: async (cluster, context) => (await import("./examine.ts")).doctor(open, cluster, context),
  };
}
