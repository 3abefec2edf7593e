import * as z from "zod";
import { quantityText } from "../base/quantity.ts";
import { parse } from "../base/validation.ts";
import { LIMIT_RANGES, namespaced, RESOURCE_QUOTAS } from "../kubernetes/resources.ts";
import { RESOURCES } from "./amounts.ts";
import type { Autoscaled, LimitRule, NamespaceConstraints } from "./records.ts";
import { ownerKey } from "./workload.ts";

export const AUTOSCALERS = namespaced("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");

/** The types that a namespace's constraints are read from. */
export const CONSTRAINT_RESOURCES = [LIMIT_RANGES, RESOURCE_QUOTAS, AUTOSCALERS] as const;

export const NO_CONSTRAINTS: NamespaceConstraints = { limits: [], hasQuota: false, autoscaled: [] };

const amounts = z.object({ cpu: quantityText.optional(), memory: quantityText.optional() }).optional();
const rule = z.object({
  type: z.string(),
  min: amounts,
  max: amounts,
  default: amounts,
  defaultRequest: amounts,
  maxLimitRequestRatio: amounts,
});
const limitRange = z.object({ spec: z.object({ limits: z.array(rule).nullish() }) });

const metric = z.object({ name: z.string(), container: z.string().optional() }).optional();
const autoscaler = z.object({
  spec: z.object({
    scaleTargetRef: z.object({ kind: z.string(), name: z.string() }),
    metrics: z.array(z.object({ resource: metric, containerResource: metric })).nullish(),
  }),
});

/** Adds one LimitRange, quota or autoscaler to the constraints. An object of any other kind is ignored. */
export function withObject(
  facts: NamespaceConstraints,
  kind: string | undefined,
  object: unknown,
): NamespaceConstraints {
  switch (kind) {
    case LIMIT_RANGES.kind:
      return { ...facts, limits: [...facts.limits, ...rulesOf(object)] };
    case RESOURCE_QUOTAS.kind:
      return { ...facts, hasQuota: true };
    case AUTOSCALERS.kind:
      return { ...facts, autoscaled: [...facts.autoscaled, ...scaledBy(object)] };
    default:
      return facts;
  }
}

function rulesOf(object: unknown): LimitRule[] {
  return (parse(limitRange, object).spec.limits ?? []).flatMap(({ type, ...bounds }) =>
    type === "Container" || type === "Pod" ? { type, ...bounds } : [],
  );
}

function scaledBy(object: unknown): Autoscaled[] {
  const { scaleTargetRef, metrics } = parse(autoscaler, object).spec;
  const owner = ownerKey(scaleTargetRef);
  // An autoscaler that names no metric scales on CPU.
  if (!metrics?.length) return [{ owner, resource: "cpu" }];
  return metrics.flatMap((one) => {
    const { name, container } = one.resource ?? one.containerResource ?? {};
    const resource = RESOURCES.find((known) => known === name);
    return resource ? { owner, resource, ...(container !== undefined && { container }) } : [];
  });
}
