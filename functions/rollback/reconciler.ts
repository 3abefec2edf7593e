import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { rollbackKind, type RollbackSpec } from "../../shared/kinds/rollback/kind.ts";
import type { RollbackStatus } from "../../shared/kinds/rollback/status.ts";
import { mirror } from "./mirror.ts";
import { step } from "./step.ts";

/** Undoes the revision that a Verification has failed, once, and watches what it restored. */
export function rollbackReconciler(environment: Environment): Reconciler<RollbackSpec, RollbackStatus> {
  return { kind: rollbackKind, step: (run, context) => step(run, context, environment), mirror };
}
