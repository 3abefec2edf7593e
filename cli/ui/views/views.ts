import type { KindName } from "../../../shared/kinds/kind.ts";
import { keyOf, type RunSummary } from "../../../shared/kinds/run.ts";
import { analysisView } from "./analysis/analysis.tsx";
import { drillView } from "./drill.tsx";
import { helmTestView } from "./helm-test.tsx";
import { recommendationRunView } from "./recommendation-run.tsx";
import { rollbackView } from "./rollback.tsx";
import { stageHealthView } from "./stage-health.tsx";
import { verificationView } from "./verification.tsx";
import type { View } from "./view.ts";
import { workloadHealthView } from "./workload-health.tsx";

/** The view of each kind, in the order that the filter offers them. */
export const VIEWS = new Map<string, View>(
  Object.entries({
    AnalysisRun: analysisView,
    WorkloadHealth: workloadHealthView,
    StageHealth: stageHealthView,
    HelmTest: helmTestView,
    Verification: verificationView,
    Rollback: rollbackView,
    Drill: drillView,
    RecommendationRun: recommendationRunView,
    Notification: { title: "Notification", Detail: () => null, repeat: () => undefined },
  } satisfies Record<KindName, View>),
);

/** A kind from a later release still shows its verdict and its data. */
export function viewOf(kind: string): View {
  return VIEWS.get(kind) ?? { title: kind, Detail: () => null, repeat: () => undefined };
}

/** The word on a run's badge. */
export function stateOf(run: RunSummary): string {
  return viewOf(keyOf(run.id).kind).state?.(run) ?? run.status.phase;
}
