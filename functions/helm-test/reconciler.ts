import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { helmTestKind, type HelmTestSpec } from "../../shared/kinds/helm-test/kind.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import { mirror } from "./mirror.ts";
import { explain } from "./rules/reason.ts";
import { step } from "./step.ts";

/** Runs the test hooks of Helm releases. */
export function helmTestReconciler(): Reconciler<HelmTestSpec, HelmTestStatus> {
  return {
    kind: helmTestKind,
    step,
    explain,
    // `podless test` discovers nothing, and should not wait for this to load.
    async *discover(hint, context) {
      yield* (await import("./discover.ts")).discover(hint, context);
    },
    mirror,
  };
}
