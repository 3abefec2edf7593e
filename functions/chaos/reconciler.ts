import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec } from "../../shared/kinds/drill/kind.ts";
import type { DrillStatus } from "../../shared/kinds/drill/status.ts";
import { connectChaosCluster } from "./context.ts";
import { discover } from "./discover.ts";
import { doctor } from "./doctor.ts";
import { explain } from "./explain.ts";
import { connectAws, type ConnectAws } from "./pools/aws.ts";
import { step } from "./step.ts";

/** Drains and terminates one node, and watches the cluster recover. */
export function chaosReconciler(
  environment: Environment,
  aws: ConnectAws = connectAws(environment),
): Reconciler<DrillSpec, DrillStatus> {
  return {
    kind: drillKind,
    step: (run, context) => step(run, context, aws),
    explain,
    async *discover(hint, context) {
      if (hint.type === "tick") yield* discover(hint, await connectChaosCluster(hint.cluster, context, aws));
    },
    doctor: async (cluster, context) => doctor(await connectChaosCluster(cluster, context, aws)),
  };
}
