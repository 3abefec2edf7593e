import { readPod } from "../../../functions/admission/rules/pod.ts";
import { RESOURCES } from "../../../shared/scaling/amounts.ts";
import type { LimitRule } from "../../../shared/scaling/records.ts";
import type { PodInFile } from "./pods.ts";

type Amounts = Record<string, unknown>;
interface StatedContainer {
  resources?: { requests?: Amounts | null; limits?: Amounts | null } | null;
}

/** The pod as the webhook would get it: the API server first fills in a LimitRange's defaults. */
export function withDefaults(candidate: PodInFile, rules: readonly LimitRule[]): PodInFile {
  const object = jsonCopy(candidate.object);
  fillDefaults(object, rules);
  const { namespace, controller } = candidate.pod;
  return { ...candidate, object, pod: { ...readPod(object, namespace), controller } };
}

/** Unlike `structuredClone`, it parts containers that share a YAML anchor, which must not share a change. */
function jsonCopy(object: object): object {
  return JSON.parse(JSON.stringify(object)) as object;
}

export function fillDefaults(pod: object, rules: readonly LimitRule[]): void {
  // `readPod` has seen to the shape.
  const { spec } = pod as { spec: { initContainers?: StatedContainer[] | null; containers: StatedContainer[] } };
  for (const container of [...(spec.initContainers ?? []), ...spec.containers]) {
    for (const rule of rules.filter(({ type }) => type === "Container")) fill(container, rule);
  }
}

function fill(container: StatedContainer, rule: LimitRule): void {
  for (const resource of RESOURCES) {
    if (container.resources?.limits?.[resource] !== undefined) continue;
    const limit = rule.default?.[resource] ?? rule.max?.[resource];
    const request = rule.defaultRequest?.[resource] ?? limit ?? rule.min?.[resource];
    if (request === undefined) continue;
    const resources = (container.resources ??= {});
    (resources.requests ??= {})[resource] ??= request;
    if (limit !== undefined) (resources.limits ??= {})[resource] = limit;
  }
}
