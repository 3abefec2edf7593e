import { analysisRunKind } from "./analysis-run/kind.ts";
import { drillKind } from "./drill/kind.ts";
import { helmTestKind } from "./helm-test/kind.ts";
import type { Kind, KindName } from "./kind.ts";
import { recommendationRunKind } from "./recommendation-run/kind.ts";
import { stageHealthKind } from "./stage-health/kind.ts";
import { verificationKind } from "./verification/kind.ts";

const KINDS_BY_NAME: Readonly<Record<KindName, Kind>> = {
  AnalysisRun: analysisRunKind,
  Drill: drillKind,
  HelmTest: helmTestKind,
  StageHealth: stageHealthKind,
  Verification: verificationKind,
  RecommendationRun: recommendationRunKind,
};

/** Every kind of run. */
export const KINDS: readonly Kind[] = Object.values(KINDS_BY_NAME);

export function kindNamed(name: string): Kind | undefined {
  return KINDS.find((kind) => kind.name === name);
}
