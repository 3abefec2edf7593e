import type { Definition } from "../shared/engine/definition.ts";
import type { Environment, Reconciler } from "../shared/engine/reconciler.ts";
import type { KindName } from "../shared/kinds/kind.ts";
import { admissionDefinition } from "./admission/definition.ts";
import { analysisDefinition } from "./analysis/definition.ts";
import { apiDefinition } from "./api/definition.ts";
import { chaosDefinition } from "./chaos/definition.ts";
import { helmTestDefinition } from "./helm-test/definition.ts";
import { ingestDefinition } from "./ingest/definition.ts";
import { notificationsDefinition } from "./notifications/definition.ts";
import { recommenderDefinition } from "./recommender/definition.ts";
import { rollbackDefinition } from "./rollback/definition.ts";
import { stageHealthDefinition } from "./stage-health/definition.ts";
import { verificationDefinition } from "./verification/definition.ts";
import { workloadHealthDefinition } from "./workload-health/definition.ts";

interface ReconcilerFunction {
  readonly definition: Definition;
  /** Loads the reconciler into the embedded runtime, when its first message arrives. */
  readonly load: (environment: Environment) => Promise<Reconciler>;
}

/** The function that reconciles each kind of run. */
export const RECONCILERS: Readonly<Record<KindName, ReconcilerFunction>> = {
  AnalysisRun: {
    definition: analysisDefinition,
    load: async (environment) => (await import("./analysis/reconciler.ts")).analysisReconciler(environment),
  },
  Drill: {
    definition: chaosDefinition,
    load: async (environment) => (await import("./chaos/reconciler.ts")).chaosReconciler(environment),
  },
  HelmTest: {
    definition: helmTestDefinition,
    load: async () => (await import("./helm-test/reconciler.ts")).helmTestReconciler(),
  },
  StageHealth: {
    definition: stageHealthDefinition,
    load: async (environment) => (await import("./stage-health/reconciler.ts")).stageHealthReconciler(environment),
  },
  Verification: {
    definition: verificationDefinition,
    load: async (environment) => (await import("./verification/reconciler.ts")).verificationReconciler(environment),
  },
  RecommendationRun: {
    definition: recommenderDefinition,
    load: async (environment) => (await import("./recommender/reconciler.ts")).recommenderReconciler(environment),
  },
  Notification: {
    definition: notificationsDefinition,
    load: async (environment) => (await import("./notifications/reconciler.ts")).notificationsReconciler(environment),
  },
  WorkloadHealth: {
    definition: workloadHealthDefinition,
    load: async (environment) =>
      (await import("./workload-health/reconciler.ts")).workloadHealthReconciler(environment),
  },
  Rollback: {
    definition: rollbackDefinition,
    load: async (environment) => (await import("./rollback/reconciler.ts")).rollbackReconciler(environment),
  },
};

/** Every function. The build, the stack, the printed RBAC and the embedded runtime are all derived from this list. */
export const DEFINITIONS: readonly Definition[] = [
  ...Object.values(RECONCILERS).map(({ definition }) => definition),
  admissionDefinition,
  apiDefinition,
  ingestDefinition,
];
