import * as z from "zod";
import { quantityText } from "../base/quantity.ts";
import { listOf, parse } from "../base/validation.ts";
import { LIMIT_RANGES, namespaced, RESOURCE_QUOTAS } from "../kubernetes/resources.ts";
import { RESOURCES, type ResourceName } from "./amounts.ts";
import type { Autoscaled, LimitRule, NamespaceConstraints, QuotaSubject } from "./records.ts";
import { ownerKey, standsBehind, type Controller } from "./workload.ts";

export const AUTOSCALERS = namespaced("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");

/** The types that a namespace's constraints are read from. */
export const CONSTRAINT_RESOURCES = [LIMIT_RANGES, RESOURCE_QUOTAS, AUTOSCALERS] as const;

/** KEDA makes a HorizontalPodAutoscaler of each, so this kind is read only from files. */
export const SCALED_OBJECT = "ScaledObject";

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

const scaledObject = z.object({
  spec: z.object({
    scaleTargetRef: z.object({ kind: z.string().default("Deployment"), name: z.string() }),
    triggers: listOf(
      z.object({ type: z.string(), metadata: z.object({ containerName: z.string().optional() }).nullish() }),
    ),
  }),
});

const quota = z.object({
  spec: z
    .object({
      hard: z.record(z.string(), z.unknown()).nullish(),
      scopes: listOf(z.string()),
      scopeSelector: z.object({ matchExpressions: listOf(z.object({ scopeName: z.string() })) }).nullish(),
    })
    .nullish(),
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
      return { ...facts, hasQuota: true, quotaOn: [...new Set([...quotaSubjects(facts), ...boundedBy(object)])] };
    case AUTOSCALERS.kind:
      return { ...facts, autoscaled: [...facts.autoscaled, ...scaledBy(object)] };
    case SCALED_OBJECT:
      return { ...facts, autoscaled: [...facts.autoscaled, ...triggeredBy(object)] };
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

function triggeredBy(object: unknown): Autoscaled[] {
  const { scaleTargetRef, triggers } = parse(scaledObject, object).spec;
  return triggers.flatMap(({ type, metadata }) => {
    const resource = RESOURCES.find((known) => known === type);
    return resource
      ? { owner: ownerKey(scaleTargetRef), resource, container: metadata?.containerName || undefined }
      : [];
  });
}

/** An autoscaler divides usage by the request, so changing the request would change the number of replicas. */
export function isAutoscaled(
  { autoscaled }: Pick<NamespaceConstraints, "autoscaled">,
  controller: Controller,
  resource: ResourceName,
  name?: string,
): boolean {
  return autoscaled.some(
    ({ owner, resource: scaledOn, container = name }) =>
      scaledOn === resource && container === name && standsBehind(owner, controller),
  );
}

const QUOTA_SUBJECTS = ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "scope"] as const;

/** What the namespace's quotas bound, of the things that sizing a pod can change. */
export function quotaSubjects({ hasQuota, quotaOn }: NamespaceConstraints): readonly QuotaSubject[] {
  return quotaOn ?? (hasQuota ? QUOTA_SUBJECTS : []);
}

function boundedBy(object: unknown): QuotaSubject[] {
  const { hard, scopes = [], scopeSelector } = parse(quota, object).spec ?? {};
  const names = Object.keys(hard ?? {}).map((name) => (/^(cpu|memory)$/.test(name) ? `requests.${name}` : name));
  const allScopes = [...scopes, ...(scopeSelector?.matchExpressions ?? []).map(({ scopeName }) => scopeName)];
  if (allScopes.some((scope) => scope === "NotBestEffort" || scope === "PriorityClass")) names.push("scope");
  return QUOTA_SUBJECTS.filter((subject) => names.includes(subject));
}
