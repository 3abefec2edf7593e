import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec } from "../../shared/kinds/drill/kind.ts";
import type { DrillStatus } from "../../shared/kinds/drill/status.ts";
import { connectChaosCluster } from "./context.ts";
import { discover } from "./discover.ts";
import { doctor, standing } from "./doctor.ts";
import { explain } from "./explain.ts";
import { connectAws, type ConnectAws } from "./pools/aws.ts";
import { step } from "./step.ts";
import { tallyDrill } from "./tally.ts";

/** Takes away a node, some pods or a zone, and watches the cluster recover. */
export function chaosReconciler(
  environment: Environment,
  aws: ConnectAws = connectAws(environment),
): Reconciler<DrillSpec, DrillStatus> {
  return {
    kind: drillKind,
    step: (run, context) => step(run, context, aws),
    explain,
    // A drill has no object in the cluster. What is kept of it is its part of the report.
    mirror: environment.ephemeral ? undefined : tallyDrill,
    async *discover(hint, context) {
      if (hint.type === "tick") yield* discover(hint, await connectChaosCluster(hint.cluster, context, aws), context);
    },
    doctor: async (cluster, context) => doctor(await connectChaosCluster(cluster, context, aws)),
    standing,
  };
}
