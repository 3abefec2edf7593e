import * as z from "zod";
import { patchWithRetry } from "../../shared/cluster/amend.ts";
import type { Cluster, KubernetesObject } from "../../shared/cluster/cluster.ts";
import { NODES } from "../../shared/cluster/resources.ts";
import type { Victim } from "../../shared/kinds/drill.ts";
import { LAST_DRILL, VICTIM } from "./names.ts";
import { faultOf, nodeOf } from "./rules/nodes.ts";

/**
 * Cordons the node and marks it as the holder's in one write, unless someone else has cordoned it. Gives whether it
 * now has our cordon.
 *
 * `stillWanted` is asked after the Node is read, and the write is conditional on that reading. So however late this
 * runs, either it learns that the drill was called off, or it loses to `uncordon`, or `uncordon` sees its work.
 */
export async function cordon(
  cluster: Cluster,
  node: Victim["node"],
  holder: string,
  stillWanted: () => Promise<boolean>,
): Promise<boolean> {
  const amended = await patchWithRetry(cluster, NODES, node, async (object) => {
    const current = nodeOf(object);
    if (faultOf(current) ?? current.takenBy ?? current.protection) return undefined;
    if (!(await stillWanted())) return undefined;
    return { metadata: { annotations: { [VICTIM]: holder } }, spec: { unschedulable: true } };
  });
  return amended.outcome !== "gone" && hasCordonOf(amended.object, holder);
}

/** Lifts the holder's cordon and no other, and gives whether there was one. It changes the Node in any case. */
export async function uncordon(cluster: Cluster, node: Victim["node"], holder: string): Promise<boolean> {
  const amended = await patchWithRetry(cluster, NODES, node, (object) => ({
    metadata: { annotations: { [LAST_DRILL]: holder, ...(nodeOf(object).takenBy === holder && { [VICTIM]: null }) } },
    ...(hasCordonOf(object, holder) && { spec: { unschedulable: null } }),
  }));
  return amended.outcome === "patched" && hasCordonOf(amended.before, holder);
}

const keys = z.record(z.string(), z.unknown()).default({});
const writersSchema = z.object({
  managedFields: z
    .array(
      z.object({
        fieldsV1: z
          .object({ "f:spec": keys, "f:metadata": z.object({ "f:annotations": keys }).prefault({}) })
          .prefault({}),
      }),
    )
    .default([]),
});

/** Our mark outlives a person's uncordon. If they then cordon again, only the field's manager shows whose it is. */
export function hasCordonOf(object: KubernetesObject, holder: string): boolean {
  const { cordoned, takenBy } = nodeOf(object);
  const isAnothers = writersSchema
    .parse(object.metadata)
    .managedFields.some(
      ({ fieldsV1 }) =>
        "f:unschedulable" in fieldsV1["f:spec"] && !(`f:${VICTIM}` in fieldsV1["f:metadata"]["f:annotations"]),
    );
  return cordoned && takenBy === holder && !isAnothers;
}
