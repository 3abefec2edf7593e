// The removal of a machine, for every kind of pool. Each call is safe to repeat, and names the machine by its UID.

import type { PoolKind } from "../../shared/config/chaos.ts";
import type { NodeVictim } from "../../shared/kinds/drill/status.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import type { ChaosCluster } from "./context.ts";
import {
  CAPI_MACHINES,
  DECKHOUSE_MACHINES,
  DECKHOUSE_NAMESPACE,
  DECKHOUSE_VICTIM,
  NODE_CLAIMS,
  splitName,
  VICTIM,
} from "./resources.ts";

type Terminate = (victim: NodeVictim, holder: string, target: ChaosCluster) => Promise<void>;

const terminateInstance: Terminate = ({ machine }, _holder, { aws, cluster, context }) =>
  aws(cluster.name, context).terminate(machine.uid);

const TERMINATE: Readonly<Record<PoolKind, Terminate>> = {
  eks: terminateInstance,
  autoScalingGroup: terminateInstance,

  karpenter: ({ machine: { name, uid } }, _holder, { cluster }) => cluster.delete(NODE_CLAIMS, { name }, { uid }),

  async clusterApi({ pool, machine: { name, uid } }, _holder, { cluster, context }) {
    const management = await context.cluster(pool.managementCluster ?? cluster.name);
    await management.delete(CAPI_MACHINES, { namespace: splitName(pool.name).namespace, name }, { uid });
  },

  async deckhouse({ machine: { name, uid } }, holder, { cluster }) {
    const machine = { namespace: DECKHOUSE_NAMESPACE, name, uid };
    // The label also keeps Deckhouse's own chaos hook from taking another node while this one is going.
    await patchWithRetry(cluster, DECKHOUSE_MACHINES, machine, () => deckhouseMarks("", holder));
    await cluster.delete(DECKHOUSE_MACHINES, machine, { uid });
  },
};

/** Has the victim's pool remove its machine. `holder` is the drill's identity. */
export function terminateMachine(victim: NodeVictim, holder: string, target: ChaosCluster): Promise<void> {
  return TERMINATE[victim.pool.kind](victim, holder, target);
}

/** Removes the marks that an unfinished `terminateMachine` left on the machine. Only Deckhouse's has any. */
export async function unmarkMachine(
  { pool, machine }: NodeVictim,
  holder: string,
  { cluster }: ChaosCluster,
): Promise<void> {
  if (pool.kind !== "deckhouse") return;
  await patchWithRetry(cluster, DECKHOUSE_MACHINES, { ...machine, namespace: DECKHOUSE_NAMESPACE }, ({ metadata }) =>
    metadata.annotations?.[VICTIM] === holder ? deckhouseMarks(null, null) : undefined,
  );
}

function deckhouseMarks(value: string | null, holder: string | null): object {
  return {
    metadata: { labels: { [DECKHOUSE_VICTIM]: value }, annotations: { [DECKHOUSE_VICTIM]: value, [VICTIM]: holder } },
  };
}
