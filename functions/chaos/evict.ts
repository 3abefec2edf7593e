import * as z from "zod";
import { ClusterError, type Cluster } from "../../shared/cluster/cluster.ts";
import { pathOf } from "../../shared/cluster/paths.ts";
import { responseError, parseStatus } from "../../shared/cluster/refusal.ts";
import { PODS } from "../../shared/cluster/resources.ts";
import { truncate } from "../../shared/text.ts";
import type { Pod } from "./rules/pods.ts";

const CONCURRENCY = 10;
const causesSchema = z.object({ details: z.object({ causes: z.array(z.object({ message: z.string() })) }) });

interface Evictions {
  /** Only asks, and uses up no budget. */
  readonly dryRun?: boolean;
  /** Asked before each few pods, so that a drill that was called off evicts no more. */
  readonly stillWanted?: () => Promise<boolean>;
}

/** Evicts pods, and gives the reasons of those that must be tried again later. A pod is never simply deleted. */
export async function evictAll(
  cluster: Cluster,
  pods: readonly Pod[],
  { dryRun, stillWanted }: Evictions,
): Promise<string[]> {
  const blocked: string[] = [];
  for (let first = 0; first < pods.length; first += CONCURRENCY) {
    if (stillWanted && !(await stillWanted())) break;
    const tries = pods.slice(first, first + CONCURRENCY).map((pod) => evict(cluster, pod, dryRun));
    // None may be left running when the step ends.
    await Promise.allSettled(tries);
    blocked.push(...(await Promise.all(tries)).filter((reason) => reason !== undefined));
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
  // A pod that is gone, or is another by now, needs no eviction. The next listing has the last word.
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
    throw new ClusterError(cluster.name, "Invalid", `cannot ${action}: ${said}`);
  throw responseError(cluster.name, action, response);
}
