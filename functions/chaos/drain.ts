import * as z from "zod";
import { allOf } from "../../shared/base/concurrency.ts";
import { truncate } from "../../shared/base/text.ts";
import type { Victim } from "../../shared/kinds/drill/status.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { ClusterError, isPermanent } from "../../shared/kubernetes/errors.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { pathOf } from "../../shared/kubernetes/paths.ts";
import { NODES, PODS } from "../../shared/kubernetes/resources.ts";
import { parseStatus, responseError } from "../../shared/kubernetes/response.ts";
import { LAST_DRILL, VICTIM } from "./resources.ts";
import { nodeProblem, hasCordonOf, nodeOf } from "./rules/nodes.ts";
import type { Pod } from "./rules/pods.ts";

const CONCURRENCY = 10;

/**
 * Cordons the node and annotates it with the holder in one write, unless someone else has cordoned it. Returns whether
 * it now has our cordon. `stillWanted` is called after the Node is read, and the write is conditional on that read. So
 * however late this runs, it either learns that the drill was aborted, or conflicts with `uncordon`, or is seen by
 * `uncordon`.
 */
export async function cordon(
  cluster: Cluster,
  node: Victim["node"],
  holder: string,
  stillWanted: () => Promise<boolean>,
): Promise<boolean> {
  const result = await patchWithRetry(cluster, NODES, node, async (object) => {
    const current = nodeOf(object);
    if (nodeProblem(current) ?? current.takenBy ?? current.protection) return undefined;
    if (!(await stillWanted())) return undefined;
    return { metadata: { annotations: { [VICTIM]: holder } }, spec: { unschedulable: true } };
  });
  return result.outcome !== "gone" && hasCordonOf(result.object, holder);
}

/**
 * Lifts this drill's cordon and no other, and returns whether there was one. It always changes the Node, so that a
 * stalled `cordon` loses its conditional write.
 */
export async function uncordon(cluster: Cluster, node: Victim["node"], holder: string): Promise<boolean> {
  try {
    const result = await patchWithRetry(cluster, NODES, node, (object) => ({
      metadata: { annotations: { [LAST_DRILL]: holder, ...(nodeOf(object).takenBy === holder && { [VICTIM]: null }) } },
      ...(hasCordonOf(object, holder) && { spec: { unschedulable: null } }),
    }));
    return result.outcome === "patched" && hasCordonOf(result.before, holder);
  } catch (error) {
    // A drill that was never allowed to write the Node has nothing to undo, and must not retry for days.
    if (!isPermanent(error)) throw error;
    const object = await cluster.get(NODES, node);
    if (object && nodeOf(object).takenBy === holder) throw error;
    return false;
  }
}

const causesSchema = z.object({ details: z.object({ causes: z.array(z.object({ message: z.string() })) }) });

interface Evictions {
  /** Only asks the API server whether it would evict, and uses up no disruption budget. */
  readonly dryRun?: boolean;
  /** Called before each batch of pods, so that an aborted drill evicts no more. */
  readonly stillWanted?: () => Promise<boolean>;
}

/** Evicts pods, and returns the reason for each that must be retried. A pod is never deleted directly. */
export async function evictAll(
  cluster: Cluster,
  pods: readonly Pod[],
  { dryRun, stillWanted }: Evictions,
): Promise<string[]> {
  const blocked: string[] = [];
  for (let first = 0; first < pods.length; first += CONCURRENCY) {
    if (stillWanted && !(await stillWanted())) break;
    const tries = pods.slice(first, first + CONCURRENCY).map((pod) => evict(cluster, pod, dryRun));
    blocked.push(...(await allOf(tries)).filter((reason) => reason !== undefined));
  }
  return blocked;
}

async function evict(cluster: Cluster, { namespace, name, uid }: Pod, dryRun = false): Promise<string | undefined> {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace, name } };
  const response = await cluster.request({
    method: "POST",
    path: pathOf(
      cluster.name,
      PODS,
      { namespace, name, subresource: "eviction" },
      { dryRun: dryRun ? "All" : undefined },
    ),
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ ...eviction, deleteOptions: { preconditions: { uid } } }),
  });
  // A pod that is gone, or has a different UID, needs no eviction. The next list of pods shows what is left.
  if (response.status < 300 || response.status === 404 || response.status === 409) return undefined;

  const said = parseStatus(response)?.message;
  const action = `evict pod ${namespace}/${name}`;
  if (said !== undefined && (response.status === 429 || said.includes("being terminated"))) {
    // Only the cause names the budget.
    const cause = causesSchema.safeParse(JSON.parse(response.body)).data?.details.causes[0]?.message ?? said;
    return `pod ${namespace}/${name} cannot be evicted (${truncate(cause, 400)})`;
  }
  // This comes as a 500, although trying again cannot help.
  if (said?.includes("more than one PodDisruptionBudget"))
    throw new ClusterError(cluster.name, "Invalid", said, { action });
  throw responseError(cluster.name, action, response);
}
