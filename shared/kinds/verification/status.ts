import type { Phase, RunId, RunStatus, RunVerdict } from "../run.ts";
import type { StepType } from "./spec.ts";

/** Times are RFC 3339. */
export interface VerificationStatus extends RunStatus {
  /** Every step, in the order of the spec. Absent until the run is first looked at. */
  readonly steps?: readonly StepStatus[];
  /** Why it will not pass, while its steps are still cleaning up. */
  readonly ending?: RunVerdict & { readonly since: string };
  /** It ended as Error before any step began, because of what it asks for. */
  readonly refused?: true;
}

export interface StepStatus {
  readonly name: string;
  readonly type: StepType;
  /** Its entry's position in `spec.steps`. Steps that share one run at the same time. */
  readonly group: number;
  /** `Skipped` if it never began. It can be worse than its run's, as for a release that has no tests. */
  readonly phase: Phase | "Skipped";
  readonly message?: string;
  /** The child that does the work. It may not exist for a moment after the step begins. */
  readonly run?: RunId;
  readonly startedAt?: string;
  readonly finishedAt?: string;
}

/** In milliseconds, up to `now` for a step that is still running. */
export function stepDuration({ startedAt, finishedAt }: StepStatus, now: number): number | undefined {
  if (startedAt === undefined) return undefined;
  return Math.max(0, (finishedAt === undefined ? now : Date.parse(finishedAt)) - Date.parse(startedAt));
}
