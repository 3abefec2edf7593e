import type { KindName } from "../../shared/kinds/kind.ts";
import { analysisView } from "./analysis.ts";
import { drillView } from "./drill.ts";
import { helmTestView } from "./helm-test.ts";
import { notificationView } from "./notification.ts";
import { recommendationRunView } from "./recommendation-run.ts";
import { rollbackView } from "./rollback.ts";
import { stageHealthView } from "./stage-health.ts";
import { verificationView } from "./verification.ts";
import type { View } from "./view.ts";
import { workloadHealthView } from "./workload-health.ts";

const VIEWS: Readonly<Partial<Record<string, View>>> = {
  AnalysisRun: analysisView,
  Drill: drillView,
  HelmTest: helmTestView,
  StageHealth: stageHealthView,
  Verification: verificationView,
  RecommendationRun: recommendationRunView,
  Notification: notificationView,
  WorkloadHealth: workloadHealthView,
  Rollback: rollbackView,
} satisfies Record<KindName, View>;

/** A kind from a later release still shows its verdict. */
export function viewOf(kind: string): View {
  return VIEWS[kind] ?? { frame: () => [], news: () => [] };
}
