import * as z from "zod";
import { allOf, inBatches } from "../../shared/base/concurrency.ts";
import { truncate } from "../../shared/base/text.ts";
import type { NodeRef } from "../../shared/kinds/drill/status.ts";
import type { Cluster, RawResponse } from "../../shared/kubernetes/cluster.ts";
import { ClusterError, isPermanent } from "../../shared/kubernetes/errors.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { pathOf } from "../../shared/kubernetes/paths.ts";
import { NODES, PODS } from "../../shared/kubernetes/resources.ts";
import { parseStatus, responseError } from "../../shared/kubernetes/response.ts";
import { KEPT, LAST_DRILL, VICTIM } from "./resources.ts";
import { nodeProblem, hasCordonOf, nodeOf, PROTECTING_ANNOTATIONS } from "./rules/nodes.ts";
import { podTitle, type Pod } from "./rules/pods.ts";

const CONCURRENCY = 10;

/**
 * Cordons the node and annotates it with the holder in one write, unless someone else has cordoned it. Returns whether
 * it now has our cordon. `stillWanted` is called after the Node is read, and the write is conditional on that read. So
 * however late this runs, it either learns that the drill was aborted, or conflicts with `uncordon`, or is seen by
 * `uncordon`. With `keep`, the same write tells the autoscalers not to remove the node once it is empty.
 */
export async function cordon(
  cluster: Cluster,
  node: NodeRef,
  holder: string,
  stillWanted: () => Promise<boolean>,
  { keep = false } = {},
): Promise<boolean> {
  const result = await patchWithRetry(cluster, NODES, node, async (object) => {
    const current = nodeOf(object);
    if (nodeProblem(current) ?? current.takenBy ?? current.protection) return undefined;
    if (!(await stillWanted())) return undefined;
    return {
      metadata: { annotations: { [VICTIM]: holder, ...(keep && keeping("true")) } },
      spec: { unschedulable: true },
    };
  });
  return result.outcome !== "gone" && hasCordonOf(result.object, holder);
}

function keeping(value: "true" | null): Record<string, string | null> {
  return Object.fromEntries([KEPT, ...PROTECTING_ANNOTATIONS].map((key) => [key, value]));
}

/**
 * Lifts this drill's cordon and no other, and returns whether there was one. With `fence` it always changes the Node,
 * so that a stalled `cordon` loses its conditional write.
 */
export async function uncordon(
  cluster: Cluster,
  node: NodeRef,
  holder: string,
  { fence = true } = {},
): Promise<boolean> {
  try {
    const result = await patchWithRetry(cluster, NODES, node, (object) => {
      const { annotations = {} } = object.metadata;
      const marks = annotations[VICTIM] === holder && { [VICTIM]: null, ...(KEPT in annotations && keeping(null)) };
      if (!marks && !fence) return undefined;
      return {
        metadata: { annotations: { [LAST_DRILL]: holder, ...marks } },
        ...(hasCordonOf(object, holder) && { spec: { unschedulable: null } }),
      };
    });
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
  /** Gives each pod one second to stop, as `kubectl delete --now` does. */
  readonly atOnce?: boolean;
  /** Called before each batch of pods, so that an aborted drill evicts no more. */
  readonly stillWanted?: () => Promise<boolean>;
}

/** Zero would remove a pod from the API before its containers have stopped, and a StatefulSet could run it twice. */
const AT_ONCE = { gracePeriodSeconds: 1 };

/** Evicts pods as their budgets allow, and returns the reason for each that must be retried. */
export async function evictAll(cluster: Cluster, pods: readonly Pod[], options: Evictions): Promise<string[]> {
  const blocked: (string | undefined)[] = [];
  for (const batch of inBatches(pods, CONCURRENCY)) {
    if (options.stillWanted && !(await options.stillWanted())) break;
    blocked.push(...(await allOf(batch.map((pod) => evict(cluster, pod, options)))));
  }
  return blocked.filter((reason) => reason !== undefined);
}

/** Deletes the pods of a machine that is being removed, whatever their budgets say, so that its pool drains nothing. */
export async function killAll(cluster: Cluster, pods: readonly Pod[]): Promise<void> {
  async function kill(pod: Pod): Promise<void> {
    const response = await cluster.request({
      method: "DELETE",
      path: pathOf(cluster.name, PODS, { namespace: pod.namespace, name: pod.name }),
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ ...AT_ONCE, preconditions: { uid: pod.uid } }),
    });
    if (!isDone(response)) throw responseError(cluster.name, `delete ${podTitle(pod)}`, response);
  }
  for (const batch of inBatches(pods, CONCURRENCY)) await allOf(batch.map(kill));
}

/** A pod that is gone, or has a different UID, needs nothing more. The next list of pods shows what is left. */
function isDone({ status }: RawResponse): boolean {
  return status < 300 || status === 404 || status === 409;
}

async function evict(
  cluster: Cluster,
  { namespace, name, uid }: Pod,
  { dryRun, atOnce }: Evictions,
): Promise<string | undefined> {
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
    body: JSON.stringify({ ...eviction, deleteOptions: { preconditions: { uid }, ...(atOnce && AT_ONCE) } }),
  });
  if (isDone(response)) return undefined;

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
