import type { AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import type { AnalysisStatus } from "../../../shared/kinds/analysis-run/status.ts";
import { SECOND, type Instant } from "../../../shared/units/time.ts";

/** When `ttlStrategy` has an ended run deleted, if it ever does. */
export function ttlEnd(
  { ttlStrategy = {} }: AnalysisSpec,
  { phase, completedAt }: Pick<AnalysisStatus, "phase" | "completedAt">,
): Instant | undefined {
  const { secondsAfterSuccess, secondsAfterFailure, secondsAfterCompletion } = ttlStrategy;
  const specific = phase === "Successful" ? secondsAfterSuccess : phase === "Failed" ? secondsAfterFailure : undefined;
  const seconds = specific ?? secondsAfterCompletion;
  // Argo waits until more than this many whole seconds have passed.
  return seconds === undefined || completedAt === undefined
    ? undefined
    : Date.parse(completedAt) + (seconds + 1) * SECOND;
}
