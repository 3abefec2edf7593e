import * as z from "zod";
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import { PERSISTENT_VOLUMES } from "../resources.ts";
import type { Node } from "../rules/nodes.ts";

const requirements = z.array(z.object({ operator: z.string(), values: z.array(z.string()).default([]) })).default([]);
const termSchema = z.object({ matchExpressions: requirements, matchFields: requirements });
const volumeSchema = z.object({
  spec: z.object({
    claimRef: z.object({ namespace: z.string().default(""), name: z.string().default("") }).optional(),
    nodeAffinity: z
      .object({ required: z.object({ nodeSelectorTerms: z.array(termSchema).default([]) }).prefault({}) })
      .prefault({}),
  }),
});

/** Tells of a claimed volume whose data would go with a node. A drain loses no such data, but a removal does. */
export async function localVolumes(cluster: Cluster): Promise<(node: Node) => string | undefined> {
  const byHome = new Map<string | undefined, string>();
  for await (const object of cluster.list(PERSISTENT_VOLUMES)) {
    const { claimRef, nodeAffinity } = volumeSchema.parse(object).spec;
    if (!claimRef) continue;
    const [first = [], ...others] = nodeAffinity.required.nodeSelectorTerms.map(soleValues);
    for (const home of first.filter((value) => others.every((values) => values.includes(value))))
      byHome.set(home, `${object.metadata.name} of the claim ${claimRef.namespace}/${claimRef.name}`);
  }
  return ({ name, hostname }) => {
    const volume = byHome.get(name) ?? byHome.get(hostname);
    return volume && `node ${name} holds the local volume ${volume}`;
  };
}

/** Each storage driver has its own key for a node, so only the values are read. A zone's is no node's name. */
function soleValues({ matchExpressions, matchFields }: z.output<typeof termSchema>): string[] {
  return [...matchExpressions, ...matchFields].flatMap(({ operator, values }) =>
    operator === "In" && values.length === 1 ? values : [],
  );
}
