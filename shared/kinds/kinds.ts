import { analysisRunKind } from "./analysis-run/kind.ts";
import { helmTestKind } from "./helm-test/kind.ts";
import { drillKind } from "./drill.ts";
import type { Kind } from "./kind.ts";
import { stageHealthKind } from "./stage-health/kind.ts";
import { recommendationRunKind } from "./recommendation-run.ts";
import { verificationKind } from "./verification/kind.ts";

/** Every kind of run. */
export const KINDS: readonly Kind[] = [
  analysisRunKind,
  drillKind,
  helmTestKind,
  stageHealthKind,
  verificationKind,
  recommendationRunKind,
];

export function kindNamed(name: string): Kind | undefined {
  return KINDS.find((kind) => kind.name === name);
}
