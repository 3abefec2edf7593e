import * as z from "zod";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import type { ChaosCluster } from "../context.ts";
import { DECKHOUSE_MACHINES, DECKHOUSE_NAMESPACE as namespace, NODE_GROUPS } from "../resources.ts";
import type { Machine, Pool } from "./pool.ts";

const count = z.number().default(0);
const nodeGroupSchema = z.object({
  spec: z.object({ nodeType: z.string() }),
  status: z.object({ desired: count, nodes: count, ready: count }).prefault({}),
});

/** A NodeGroup, whose Machines the machine controller manager replaces. */
export function deckhousePool({ name }: PoolRef, { cluster }: ChaosCluster): Pool {
  return {
    nodeSelector: `node.deckhouse.io/group=${name}`,

    async inspect() {
      // A Machine names its Node but not its group, so these are all groups'.
      const machines: Machine[] = [];
      for await (const { metadata } of cluster.list(DECKHOUSE_MACHINES, { namespace, metadataOnly: true })) {
        const leaving = metadata.deletionTimestamp !== undefined;
        machines.push({ name: metadata.name, uid: metadata.uid, node: { name: metadata.labels?.node }, leaving });
      }
      const object = await cluster.get(NODE_GROUPS, { name });
      if (!object) return { machines, problems: [`there is no NodeGroup ${name}`], freezes: [] };
      const { spec, status } = nodeGroupSchema.parse(object);
      const sizeFollowsLoss = spec.nodeType !== "CloudEphemeral";
      const size = sizeFollowsLoss ? status.nodes : status.desired;
      const problems = status.ready === size ? [] : [`NodeGroup ${name} has ${status.ready} of ${size} nodes ready`];
      return { size, sizeFollowsLoss, machines, problems, freezes: [] };
    },
  };
}
