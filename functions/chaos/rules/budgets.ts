import * as z from "zod";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { counted } from "../../../shared/base/text.ts";
import { selectorSchema } from "../../../shared/kubernetes/workloads.ts";
import { isSafeToEvict, podTitle, type Pod } from "./pods.ts";
import { selects } from "./selectors.ts";

const budgetSchema = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string(), generation: z.number().default(0) }),
  spec: z.object({ selector: selectorSchema.nullish() }).optional(),
  status: z.object({ observedGeneration: z.number().optional(), disruptionsAllowed: z.number().optional() }).optional(),
});

export type DisruptionBudget = z.output<typeof budgetSchema>;

export function budgetOf(object: KubernetesObject): DisruptionBudget {
  return budgetSchema.parse(object);
}

/**
 * Returns the reason why the PodDisruptionBudgets do not allow all of these pods to be evicted at once, which a dry run
 * of each eviction would not show. A pod that is not Ready counts too, since its workload is already degraded.
 */
export function budgetBlocker(
  pods: readonly Pod[],
  budgets: readonly DisruptionBudget[],
  { oneAtATime = false, taker = "the node has" } = {},
): string | undefined {
  for (const pod of pods) {
    const [first, second] = budgets.filter((budget) => covers(budget, pod));
    if (first && second)
      return `pod ${pod.namespace}/${pod.name} cannot be evicted, since both ${budgetTitle(first)} and ${budgetTitle(second)} select it`;
  }
  for (const budget of budgets) {
    const needed = pods.filter((pod) => covers(budget, pod)).length;
    const { observedGeneration = 0, disruptionsAllowed = 0 } = budget.status ?? {};
    if (needed === 0) continue;
    if (observedGeneration < budget.metadata.generation) return `the status of ${budgetTitle(budget)} is out of date`;
    if ((oneAtATime ? 1 : needed) > disruptionsAllowed)
      return `${budgetTitle(budget)} allows ${counted(disruptionsAllowed, "disruption")}, and ${taker} ${needed} of its pods`;
  }
  return undefined;
}

export function budgetTitle({ metadata }: DisruptionBudget): string {
  return `PodDisruptionBudget ${metadata.namespace}/${metadata.name}`;
}

/** An empty selector selects every pod of the namespace, and a missing one none. */
export function covers({ metadata, spec }: DisruptionBudget, pod: Pick<Pod, "namespace" | "labels">): boolean {
  return metadata.namespace === pod.namespace && !!spec?.selector && selects(spec.selector, pod.labels);
}

/** As for the cluster autoscaler, only a budget or the pod's own annotation says that a system pod may be moved. */
export function systemPodBlocker(pods: readonly Pod[], budgets: readonly DisruptionBudget[]): string | undefined {
  const pod = pods.find(
    (each) => each.namespace === "kube-system" && !isSafeToEvict(each) && !budgets.some((one) => covers(one, each)),
  );
  return pod && `${podTitle(pod)} is a system pod with no PodDisruptionBudget`;
}
