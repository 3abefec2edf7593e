import { PREFIX } from "../../../shared/config/names.ts";
import type { Context } from "../../../shared/engine/reconciler.ts";
import type { RollbackRun } from "../../../shared/kinds/rollback/kind.ts";
import type { RollbackPlan } from "../../../shared/kinds/rollback/status.ts";
import type { Kind } from "../../../shared/kinds/kind.ts";
import type { ClusterScope } from "../../../shared/workloads/live.ts";

export interface RollbackContext extends Context, ClusterScope {
  readonly run: RollbackRun;
}

/** A rollback that has been worked out from what was just read. */
export interface Action {
  readonly plan: RollbackPlan;
  /** Why a GitOps controller would put the bad revision back, if one would. */
  readonly undoneBy?: string;
  /** Makes the first change, on the condition that what was read has not changed. */
  begin(): Promise<void>;
}

/** One way to go back. Its `prepare` function gives an `Action`, and these carry on from the stored plan. */
export interface Method {
  /** Finds out from the cluster whether this run has begun, and if so does what is left. */
  finish(plan: RollbackPlan, context: RollbackContext): Promise<"not begun" | "waiting" | "done">;
  /** Takes back what was done in preparation, for a rollback that will not begin after all. */
  abandon?(plan: RollbackPlan, context: RollbackContext): Promise<void>;
  /** How to learn whether what was restored is healthy. */
  watch(plan: RollbackPlan, context: RollbackContext): Promise<Watch> | Watch;
}

export type Watch =
  | { readonly is: "waiting" | "healthy" }
  | { readonly is: "superseded" | "unhealthy"; readonly message: string }
  | { readonly is: "delegated"; readonly kind: Kind; readonly namespace: string; readonly spec: object };

/** The rollback will not be made. The message is a whole clause that says why. */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
}

/** Helm or Argo CD is still at work, so the rollback waits, and is refused only if that goes on. */
export class Busy extends Refusal {
  override readonly name = "Busy";
}

/** The rollback was begun, and cannot be finished. */
export class Interrupted extends Error {
  override readonly name = "Interrupted";
}

/** The identity of the revision that the last rollback restored. */
export const RESTORED_ANNOTATION = `${PREFIX}restored`;

export const IN_TURN = "it is what an earlier rollback restored, and is not rolled back in turn";
