import * as z from "zod";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { counted } from "../../../shared/base/text.ts";
import type { Pod } from "./pods.ts";

const selectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).nullish(),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).nullish() }))
    .nullish(),
});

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
export function budgetBlocker(pods: readonly Pod[], budgets: readonly DisruptionBudget[]): string | undefined {
  for (const pod of pods) {
    const [first, second] = budgets.filter((budget) => covers(budget, pod));
    if (first && second)
      return `pod ${pod.namespace}/${pod.name} cannot be evicted, since both ${title(first)} and ${title(second)} select it`;
  }
  for (const budget of budgets) {
    const needed = pods.filter((pod) => covers(budget, pod)).length;
    const { observedGeneration = 0, disruptionsAllowed = 0 } = budget.status ?? {};
    if (needed === 0) continue;
    if (observedGeneration < budget.metadata.generation) return `the status of ${title(budget)} is out of date`;
    if (needed > disruptionsAllowed)
      return `${title(budget)} allows ${counted(disruptionsAllowed, "disruption")}, and the node has ${needed} of its pods`;
  }
  return undefined;
}

function title({ metadata }: DisruptionBudget): string {
  return `PodDisruptionBudget ${metadata.namespace}/${metadata.name}`;
}

/** An empty selector selects every pod of the namespace, and a missing one none. */
function covers({ metadata, spec }: DisruptionBudget, { namespace, labels }: Pod): boolean {
  if (metadata.namespace !== namespace || !spec?.selector) return false;
  const { matchLabels, matchExpressions } = spec.selector;
  return (
    Object.entries(matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (matchExpressions ?? []).every(({ key, operator, values }) => {
      const exists = Object.hasOwn(labels, key);
      const among = exists && (values ?? []).some((value) => value === labels[key]);
      return { In: among, NotIn: !among, Exists: exists, DoesNotExist: !exists }[operator] ?? true;
    })
  );
}
