// How users name a workload, as `TYPE/NAME`, and how a workload names its pods.

import * as z from "zod";
import { refuse, type Path } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { suggestion } from "../base/validation.ts";
import type { Resource } from "./cluster.ts";
import { DAEMON_SETS, DEPLOYMENTS, groupOf, ROLLOUTS, STATEFUL_SETS } from "./resources.ts";

/** The types that roll out pods themselves. */
export const POD_CONTROLLER_TYPES = ["deployment", "statefulset", "daemonset", "rollout"] as const;
export type PodControllerType = (typeof POD_CONTROLLER_TYPES)[number];

export const POD_CONTROLLERS: Readonly<Record<PodControllerType, Resource>> = {
  deployment: DEPLOYMENTS,
  statefulset: STATEFUL_SETS,
  daemonset: DAEMON_SETS,
  rollout: ROLLOUTS,
};

/** Each type's kind, and kubectl's other names for it. A `release` is a Helm release, and an `app` is Argo CD's. */
const TYPES = {
  deployment: { kind: "Deployment", aliases: ["deploy"] },
  statefulset: { kind: "StatefulSet", aliases: ["sts"] },
  daemonset: { kind: "DaemonSet", aliases: ["ds"] },
  rollout: { kind: "Rollout", aliases: ["ro"] },
  helmrelease: { kind: "HelmRelease", aliases: ["hr"] },
  kustomization: { kind: "Kustomization", aliases: ["ks"] },
  release: { kind: "Release", aliases: [] },
  app: { kind: "Application", aliases: ["application"] },
} as const;

export type WorkloadType = keyof typeof TYPES;

interface WorkloadName<Type extends WorkloadType = WorkloadType> {
  readonly type: Type;
  readonly name: string;
}

export interface WorkloadReference<Type extends WorkloadType = WorkloadType> extends WorkloadName<Type> {
  readonly namespace: string;
}

/** Reads `TYPE/NAME` as kubectl does, so `deploy/web` and `deployments.apps/web` too. Throws `InvalidInput`. */
export function parseWorkload<Type extends WorkloadType>(
  text: string,
  allowed: readonly Type[],
  path: Path = [],
): WorkloadName<Type> {
  const [, given, name] = /^([^/]*)\/([^/]*)$/.exec(text) ?? [];
  if (given === undefined || name === undefined)
    refuse(path, `${quoted(text)} is not TYPE/NAME, such as deployment/checkout`);
  const word = given.toLowerCase().replace(/\..*/s, "");
  const type = allowed.find((each) => [each, ...TYPES[each].aliases].some((one) => word === one || word === `${one}s`));
  if (!type) refuse(path, `the type ${quoted(given)} is not one of ${allowed.join(", ")}.${suggestion(word, allowed)}`);
  if (!/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name))
    refuse(path, `${quoted(name)} cannot be the name of a ${kindOfType(type)}`);
  return { type, name };
}

export function kindOfType(type: WorkloadType): string {
  return TYPES[type].kind;
}

/** As in "Deployment shop/checkout". */
export function titleOf({ type, namespace, name }: WorkloadReference): string {
  return `${kindOfType(type)} ${namespace}/${name}`;
}

export function workloadText({ type, name }: WorkloadName): string {
  return `${type}/${name}`;
}

export function isPodController(type: WorkloadType): type is PodControllerType {
  return Object.hasOwn(POD_CONTROLLERS, type);
}

/** The type of an object, if it rolls out pods. */
export function podControllerType(object: { apiVersion: string; kind: string }): PodControllerType | undefined {
  return POD_CONTROLLER_TYPES.find(
    (type) => POD_CONTROLLERS[type].kind === object.kind && groupOf(POD_CONTROLLERS[type]) === groupOf(object),
  );
}

const expression = z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).nullish() });

export const selectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).nullish(),
  matchExpressions: z.array(expression).nullish(),
});

/** A workload's `spec.selector`, as a list takes it. */
export function selectorText({ matchLabels, matchExpressions }: z.output<typeof selectorSchema>): string {
  const terms = (matchExpressions ?? []).map(({ key, operator, values }) => {
    if (operator === "Exists") return key;
    return operator === "DoesNotExist" ? `!${key}` : `${key} ${operator.toLowerCase()} (${(values ?? []).join(",")})`;
  });
  return [...Object.entries(matchLabels ?? {}).map(([key, value]) => `${key}=${value}`), ...terms].join(",");
}
