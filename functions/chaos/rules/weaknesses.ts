import type { DisruptionBudget } from "./budgets.ts";
import { budgetTitle, covers } from "./budgets.ts";
import type { Labels } from "./selectors.ts";

/** What is kept of a workload's pods while a whole cluster's are listed. */
export interface Replicas {
  readonly workload: string;
  readonly namespace: string;
  /** Those of one of its pods. */
  readonly labels: Labels;
  /** The node of each pod. One that is not scheduled has none. */
  readonly nodes: (string | undefined)[];
  hasReadinessProbe: boolean;
}

/** A reason why a workload would not survive a drill, or the real thing. */
export interface Weakness {
  readonly workload: string;
  readonly check: "single-replica" | "one-node" | "one-zone" | "no-budget" | "blocking-budget" | "no-readiness-probe";
  readonly message: string;
}

/** `zones` has each node's zone. In a cluster of one zone, no workload is blamed for being in it. */
export function weaknessesOf(
  { workload, nodes, hasReadinessProbe, ...pod }: Replicas,
  budgets: readonly DisruptionBudget[],
  zones: { readonly byNode: ReadonlyMap<string | undefined, string>; readonly count: number },
): Weakness[] {
  const found: Weakness[] = [];
  const add = (check: Weakness["check"], message: string): number => found.push({ workload, check, message });
  const placed = nodes.filter((node) => node !== undefined);
  const [node, zone] = [sole(placed), sole(placed.map((name) => zones.byNode.get(name)))];
  if (nodes.length === 1) add("single-replica", "it has a single replica");
  else if (node) add("one-node", `all of its running replicas are on node ${node}`);
  else if (zone && zones.count > 1) add("one-zone", `all of its running replicas are in zone ${zone}`);

  const own = budgets.filter((budget) => covers(budget, pod));
  const spent = own.find(({ status }) => status?.disruptionsAllowed === 0);
  if (own.length === 0) add("no-budget", "it has no PodDisruptionBudget");
  else if (own.length > 1)
    add("blocking-budget", `${own.map(budgetTitle).join(" and ")} select it, so none can be evicted`);
  else if (spent) add("blocking-budget", `${budgetTitle(spent)} allows no disruption`);

  if (!hasReadinessProbe)
    add("no-readiness-probe", "it has no readiness probe, so it gets traffic before it can serve");
  return found;
}

function sole<Value>(values: readonly Value[]): Value | undefined {
  return new Set(values).size === 1 ? values[0] : undefined;
}
