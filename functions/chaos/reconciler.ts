import type { Host } from "../../shared/engine/host.ts";
import type { Reconciler } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec, type DrillStatus } from "../../shared/kinds/drill.ts";
import { discover } from "./discover.ts";
import { examine } from "./examine.ts";
import { connectAws, type ConnectAws } from "./pools/aws.ts";
import { siteOf } from "./site.ts";
import { step } from "./step.ts";

/** Takes one node away, and watches the cluster heal. */
export function chaosReconciler(host: Host, aws: ConnectAws = connectAws(host)): Reconciler<DrillSpec, DrillStatus> {
  return {
    kind: drillKind,
    step: (run, context) => step(run, context, aws),
    async *discover(hint, context) {
      if (hint.type === "tick") yield* discover(hint, await siteOf(hint.cluster, context, aws));
    },
    examine: async (cluster, context) => examine(await siteOf(cluster, context, aws)),
  };
}
