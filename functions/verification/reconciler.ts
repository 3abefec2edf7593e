import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { verificationKind } from "../../shared/kinds/verification/kind.ts";
import type { VerificationSpec } from "../../shared/kinds/verification/spec.ts";
import type { VerificationStatus } from "../../shared/kinds/verification/status.ts";
import { discover } from "./discover.ts";
import { doctor } from "./doctor.ts";
import { mirror } from "./on-failure.ts";
import { step } from "./step.ts";
import { tallyVerification } from "./tally.ts";
import { explain } from "./verdict.ts";

/** Starts each step as a run of its own kind, and gives one verdict for them all. */
export function verificationReconciler(environment: Environment): Reconciler<VerificationSpec, VerificationStatus> {
  return {
    kind: verificationKind,
    step: (run, context) => step(run, context, environment),
    explain,
    discover,
    async mirror(run, context) {
      await mirror(run, context);
      await tallyVerification(run, context);
    },
    doctor,
  };
}
