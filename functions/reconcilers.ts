import type { Environment } from "../shared/engine/host.ts";
import type { Reconciler } from "../shared/engine/reconciler.ts";

/** For the embedded platform, by function. Each loads when its first message arrives. */
export const RECONCILERS: Readonly<Record<string, (environment: Environment) => Promise<Reconciler>>> = {
  analysis: async (environment) => (await import("./analysis/reconciler.ts")).analysisReconciler(environment),
  chaos: async (environment) => (await import("./chaos/reconciler.ts")).chaosReconciler(environment),
  "helm-test": async () => (await import("./helm-test/reconciler.ts")).helmTestReconciler(),
  "stage-health": async (environment) => (await import("./stage-health/reconciler.ts")).stageHealthReconciler(environment),
  verification: async () => (await import("./verification/reconciler.ts")).verificationReconciler(),
  recommender: async (environment) => (await import("./recommender/reconciler.ts")).recommenderReconciler(environment),
};
