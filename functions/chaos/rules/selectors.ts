// Kubernetes' label selectors and node selector terms, as the API server and the scheduler match them.

import * as z from "zod";
import { listOf } from "../../../shared/base/validation.ts";
import type { selectorSchema } from "../../../shared/kubernetes/workloads.ts";

export type Labels = Readonly<Record<string, string>>;
export type Selector = z.output<typeof selectorSchema>;
type Requirement = NonNullable<Selector["matchExpressions"]>[number];

/** An empty selector selects everything. */
export function selects(selector: Selector, labels: Labels): boolean {
  return requirementsOf(selector).every((requirement) => meets(labels, requirement));
}

export function requirementsOf({ matchLabels, matchExpressions }: Selector): Requirement[] {
  const exact = Object.entries(matchLabels ?? {}).map(([key, value]) => ({ key, operator: "In", values: [value] }));
  return [...exact, ...(matchExpressions ?? [])];
}

export function meets(labels: Labels, { key, operator, values }: Requirement): boolean {
  const exists = Object.hasOwn(labels, key);
  const among = exists && (values ?? []).some((value) => value === labels[key]);
  const excess = Number(labels[key]) - Number(values?.[0]);
  return (
    { In: among, NotIn: !among, Exists: exists, DoesNotExist: !exists, Gt: excess > 0, Lt: excess < 0 }[operator] ??
    true
  );
}

const requirements = listOf(z.object({ key: z.string(), operator: z.string(), values: listOf(z.string()) }));

/** What a pod's node affinity and a volume's both require. */
export const nodeSelectorSchema = z.object({
  nodeSelectorTerms: listOf(z.object({ matchExpressions: requirements, matchFields: requirements })),
});

export type NodeSelector = z.output<typeof nodeSelectorSchema>;

/** A node must meet all of one term. A term that is empty selects no node. */
export function selectsNode(
  { nodeSelectorTerms }: NodeSelector,
  { name, labels }: { readonly name: string; readonly labels: Labels },
): boolean {
  return nodeSelectorTerms.some(
    ({ matchExpressions, matchFields }) =>
      matchExpressions.length + matchFields.length > 0 &&
      selects({ matchExpressions }, labels) &&
      selects({ matchExpressions: matchFields }, { "metadata.name": name }),
  );
}
