import type { Host } from "../shared/engine/host.ts";
import type { Reconciler } from "../shared/engine/reconciler.ts";

/** For the embedded platform, by function. Each loads when its first message arrives. */
export const RECONCILERS: Readonly<Record<string, (host: Host) => Promise<Reconciler>>> = {
  analysis: async (host) => (await import("./analysis/reconciler.ts")).analysisReconciler(host),
  chaos: async (host) => (await import("./chaos/reconciler.ts")).chaosReconciler(host),
  "helm-test": async () => (await import("./helm-test/reconciler.ts")).helmTestReconciler(),
  "stage-health": async (host) => (await import("./stage-health/reconciler.ts")).stageHealthReconciler(host),
  verification: async () => (await import("./verification/reconciler.ts")).verificationReconciler(),
  recommender: async (host) => (await import("./recommender/reconciler.ts")).recommenderReconciler(host),
};
