import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec } from "../../shared/kinds/drill/kind.ts";
import type { DrillStatus } from "../../shared/kinds/drill/status.ts";
import { connectChaosCluster } from "./context.ts";
import { takesNodes } from "./definition.ts";
import { discover } from "./discover.ts";
import { doctor } from "./doctor.ts";
import { explain } from "./explain.ts";
import { liftAbandonedCordons } from "./lock.ts";
import { connectAws, type ConnectAws } from "./pools/aws.ts";
import { step } from "./step.ts";

/** Takes away a node, some pods or a zone, and watches the cluster recover. */
export function chaosReconciler(
  environment: Environment,
  aws: ConnectAws = connectAws(environment),
): Reconciler<DrillSpec, DrillStatus> {
  return {
    kind: drillKind,
    step: (run, context) => step(run, context, aws),
    explain,
    async *discover(hint, context) {
      if (hint.type !== "tick") return;
      const target = await connectChaosCluster(hint.cluster, context, aws);
      yield* discover(hint, target);
      if (target.chaos.dryRun || !takesNodes(target.chaos)) return;
      for (const node of await liftAbandonedCordons(target.cluster, context))
        context.log.warn(`uncordoned node ${node}, whose drill is no longer running`, { cluster: hint.cluster });
    },
    doctor: async (cluster, context) => doctor(await connectChaosCluster(cluster, context, aws)),
  };
}
