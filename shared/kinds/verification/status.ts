import type { JudgedRevisions } from "../rollback/kind.ts";
import type { RollbackResult } from "../rollback/status.ts";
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
  /** What it has not checked, though a reader might take it to have. */
  readonly warnings?: readonly string[];
  /** Only with `onFailure`: which revision of its target the steps are judging. */
  readonly judged?: Judgement;
  /** The run that undoes it. The verdict waits for that to end. */
  readonly rollbackRun?: RunId;
  readonly rollback?: RollbackResult;
}

export interface Judgement {
  /** Absent if the target does not exist, or cannot be read. */
  readonly revisions?: JudgedRevisions;
  /** Whether a step has seen these revisions arrive. Until then they are only what was live at the start. */
  readonly seen?: true;
  /** A step that ended without seeing the revision that it was waiting for. */
  readonly unseenBy?: string;
  /** Set with the verdict, if that says something about these revisions. */
  readonly passed?: boolean;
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
  /** For a Helm test, the child that first waits for the release's workloads. Until that ends, it is `run` too. */
  readonly workloadsRun?: RunId;
  readonly warning?: string;
  /** Its run's reason, where that says more than the message. */
  readonly reason?: string;
  /** It did not pass because there was no data. */
  readonly noData?: true;
  /** It compared what runs with the Verification's own `revision`. */
  readonly checkedRevision?: true;
  readonly startedAt?: string;
  readonly finishedAt?: string;
}

/** The warnings to show beside the reason. That of a pass has them already. */
export function warningsBesideReason({ phase, warnings = [] }: VerificationStatus): readonly string[] {
  return phase === "Successful" ? [] : warnings;
}

/** Whether a report may name the run's revision as the one that was verified. */
export function hasCheckedRevision({ steps = [] }: VerificationStatus): boolean {
  return steps.some(({ checkedRevision }) => checkedRevision);
}

/** In milliseconds, up to `now` for a step that is still running. */
export function stepDuration({ startedAt, finishedAt }: StepStatus, now: number): number | undefined {
  if (startedAt === undefined) return undefined;
  return Math.max(0, (finishedAt === undefined ? now : Date.parse(finishedAt)) - Date.parse(startedAt));
}
