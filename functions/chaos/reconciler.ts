import type { Environment } from "../../shared/engine/host.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec, type DrillStatus } from "../../shared/kinds/drill.ts";
import { discover } from "./discover.ts";
import { doctor } from "./examine.ts";
import { connectAws, type ConnectAws } from "./pools/aws.ts";
import { connectChaosCluster } from "./site.ts";
import { step } from "./step.ts";

/** Takes one node away, and watches the cluster heal. */
export function chaosReconciler(environment: Environment, aws: ConnectAws = connectAws(environment)): Reconciler<DrillSpec, DrillStatus> {
  return {
    kind: drillKind,
    step: (run, context) => step(run, context, aws),
    async *discover(hint, context) {
      if (hint.type === "tick") yield* discover(hint, await connectChaosCluster(hint.cluster, context, aws));
    },
    doctor: async (cluster, context) => doctor(await connectChaosCluster(cluster, context, aws)),
  };
}
