import { RESOURCES } from "../../../shared/scaling/amounts.ts";
import type { Policy } from "../../../shared/scaling/settings.ts";
import type { SizingConstraints } from "../knowledge.ts";
import type { NewLabels } from "./ci-labels.ts";
import type { IncomingPod } from "./pod.ts";
import { size, type Recommended, type Sized } from "./size.ts";

/** All that we would change in a pod. */
export interface Plan {
  readonly pod: IncomingPod;
  readonly labels: NewLabels;
  /** For each container, its CPU and then its memory. */
  readonly sized: readonly Sized[];
  readonly priorityClass?: string;
  /** What was left as it is, and why. */
  readonly remarks: readonly string[];
}

interface Known extends SizingConstraints {
  readonly labels: NewLabels;
  readonly recommended: Recommended;
}

export function planFor(pod: IncomingPod, known: Known, policy: Policy): Plan {
  const labels = Object.fromEntries(Object.entries(known.labels).filter(([name, value]) => pod.labels[name] !== value));
  if (pod.hasPodResources) {
    return { pod, labels, sized: [], remarks: ["The pod has resources of its own, which its containers must fit."] };
  }
  const byResource = RESOURCES.map((resource) => size(pod, resource, known.recommended, known.facts, policy));
  const sized = pod.containers.flatMap((_, index) => byResource.flatMap((all) => all[index] ?? []));
  return { pod, labels, sized, ...priorityFor(pod, sized, known, policy) };
}

function priorityFor(
  pod: IncomingPod,
  sized: readonly Sized[],
  known: Known,
  { priorityClass }: Policy,
): Pick<Plan, "priorityClass" | "remarks"> {
  if (!priorityClass) return { remarks: [] };
  const { name, fromCpu } = priorityClass;
  const earned = sized.some(({ resource, request = 0n }) => resource === "cpu" && request >= fromCpu);
  if (!earned || pod.priorityClassName === name) return { remarks: [] };
  if (pod.priorityClassName) return { remarks: [`The pod keeps its priority class, ${pod.priorityClassName}.`] };
  if (known.priorityClass !== name)
    return { remarks: [`The priority class ${name} does not exist, so it is not set.`] };
  return { priorityClass: name, remarks: [] };
}
