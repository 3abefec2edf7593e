// What may be evicted. A pod is protected if the cluster autoscaler, Karpenter or Cluster API would protect it.

import * as z from "zod";
import { InvalidDuration, parseDuration, type Instant } from "../../../shared/base/time.ts";
import { listOf } from "../../../shared/base/validation.ts";
import type { KubernetesObject, ObjectMeta, OwnerReference } from "../../../shared/kubernetes/cluster.ts";
import { conditionsSchema, findCondition } from "../../../shared/kubernetes/objects.ts";
import { DO_NOT_DISRUPT } from "./nodes.ts";
import { meets, requirementsOf, selects, type Labels, type Selector } from "./selectors.ts";

const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SAFE_VOLUMES = `${SAFE_TO_EVICT}-local-volumes`;
const CLUSTER_API_DRAIN = "cluster.x-k8s.io/drain";
const CORDON_TAINT = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };
/** The controllers that are known to replace an evicted pod. */
const REPLICATING = ["apps/v1 ReplicaSet", "apps/v1 StatefulSet", "v1 ReplicationController"];

export interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  readonly annotations: Readonly<Record<string, string>>;
  readonly controller?: OwnerReference;
  /** As `NAMESPACE/TYPE/NAME`. */
  readonly workload?: string;
  readonly node?: string;
  readonly startTime?: string;
  readonly ready: boolean;
  readonly finished: boolean;
  readonly terminating: boolean;
  /** Whether it is meant to end, as a Job's pod is, and so may never be Ready again. */
  readonly runsToCompletion: boolean;
  readonly toleratesCordon: boolean;
  /** Its volumes on the node's disk. */
  readonly localVolumes: readonly { readonly name: string; readonly type: "hostPath" | "emptyDir" }[];
}

const optionalText = z.string().optional();

export const tolerationsSchema = listOf(
  z.object({ key: optionalText, operator: optionalText, value: optionalText, effect: optionalText }),
);

const volumeSchema = z.object({
  name: z.string().default(""),
  emptyDir: z.object({ medium: optionalText }).nullish(),
  hostPath: z.object({}).nullish(),
});

const podSchema = z.object({
  spec: z
    .object({
      nodeName: optionalText,
      restartPolicy: z.string().default("Always"),
      volumes: listOf(volumeSchema),
      tolerations: tolerationsSchema,
    })
    .prefault({ volumes: [], tolerations: [] }),
  status: z.object({ phase: optionalText, startTime: z.string().nullish(), conditions: conditionsSchema }).optional(),
});

export function podOf(object: KubernetesObject): Pod {
  const { namespace = "", name, uid, labels = {}, annotations = {}, ownerReferences } = object.metadata;
  const { spec, status } = podSchema.parse(object);
  const controller = ownerReferences?.find((owner) => owner.controller);
  return {
    namespace,
    name,
    uid,
    labels,
    annotations,
    controller,
    workload: workloadOf(object.metadata),
    node: spec.nodeName,
    startTime: status?.startTime ?? undefined,
    ready: findCondition(status?.conditions, "Ready") !== undefined,
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    terminating: object.metadata.deletionTimestamp !== undefined,
    runsToCompletion: spec.restartPolicy !== "Always" || controller?.kind === "Job",
    toleratesCordon: tolerates(spec.tolerations, CORDON_TAINT),
    localVolumes: spec.volumes.flatMap(({ name: volume, hostPath, emptyDir }): Pod["localVolumes"] => {
      if (hostPath) return [{ name: volume, type: "hostPath" }];
      return emptyDir && emptyDir.medium !== "Memory" ? [{ name: volume, type: "emptyDir" }] : [];
    }),
  };
}

/** A Deployment and a Rollout name each ReplicaSet after themselves, with a hash that is also a label of its pods. */
export function workloadOf({ namespace = "", labels = {}, ownerReferences }: ObjectMeta): string | undefined {
  const { apiVersion, kind, name = "" } = ownerReferences?.find(({ controller }) => controller) ?? {};
  if (apiVersion !== "apps/v1") return undefined;
  if (kind === "StatefulSet") return `${namespace}/statefulset/${name}`;
  const hashes = { rollout: labels["rollouts-pod-template-hash"], deployment: labels["pod-template-hash"] };
  for (const [type, hash] of Object.entries(hashes))
    if (kind === "ReplicaSet" && hash && name.endsWith(`-${hash}`))
      return `${namespace}/${type}/${name.slice(0, -hash.length - 1)}`;
  return undefined;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export function tolerates(tolerations: z.output<typeof tolerationsSchema>, taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value = "", effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === "Exists" || value === (taint.value ?? "")),
  );
}

export function podTitle({ namespace, name }: Pick<Pod, "namespace" | "name">): string {
  return `pod ${namespace}/${name}`;
}

export function isServing({ ready, terminating, finished }: Pod): boolean {
  return ready && !terminating && !finished;
}

export function isSafeToEvict({ annotations }: Pod): boolean {
  return annotations[SAFE_TO_EVICT] === "true";
}

function controllerType({ controller }: Pod): string | undefined {
  return controller && `${controller.apiVersion} ${controller.kind}`;
}

export function isDaemon(pod: Pod): boolean {
  return controllerType(pod) === "apps/v1 DaemonSet";
}

export function isOfJob(pod: Pod): boolean {
  return controllerType(pod) === "batch/v1 Job";
}

/** A Cluster API MachineDrainRule that asks for anything but a plain eviction. */
export interface DrainRule {
  readonly name: string;
  /** Without entries it applies to every pod. */
  readonly pods: readonly { readonly selector?: Selector | null; readonly namespaceSelector?: Selector | null }[];
}

interface EvictionRules {
  readonly now: Instant;
  readonly evictEmptyDir: boolean;
  /** The pod's DaemonSet or Job, if that exists. */
  readonly owner?: KubernetesObject;
  readonly drainRules?: readonly DrainRule[];
}

/**
 * What a drain does with a pod. One that is protected keeps its whole node from being a victim. One that tolerates the
 * cordon is to `stay` until its machine goes, since its replacement could land on the same node.
 */
type DrainAction = "leave" | "await" | "stay" | "evict" | { readonly protection: string };

export function drainActionFor(pod: Pod, rules: EvictionRules): DrainAction {
  if (pod.finished || "kubernetes.io/config.mirror" in pod.annotations) return "leave";
  const isLiveDaemon = isDaemon(pod) && rules.owner !== undefined;
  if (pod.terminating) return isLiveDaemon ? "leave" : "await";
  const protection = protectingMark(pod, rules.now) ?? (isLiveDaemon ? undefined : harmOfEviction(pod, rules));
  if (protection) return { protection };
  return isLiveDaemon ? "leave" : pod.toleratesCordon ? "stay" : "evict";
}

function protectingMark(pod: Pod, now: Instant): string | undefined {
  if (mustNotBeDisrupted(pod, now)) return `is marked ${DO_NOT_DISRUPT}`;
  const safety = pod.annotations[SAFE_TO_EVICT];
  return safety === "false" || safety === "on-completion" ? `is marked ${SAFE_TO_EVICT}=${safety}` : undefined;
}

function harmOfEviction(pod: Pod, { owner, evictEmptyDir, drainRules = [] }: EvictionRules): string | undefined {
  const behavior = pod.labels[CLUSTER_API_DRAIN] ?? "";
  if (/^(skip|wait-?completed)$/i.test(behavior)) return `is marked ${CLUSTER_API_DRAIN}=${behavior}`;
  const rule = drainRules.find((each) => mayApply(each, pod));
  if (rule) return `falls under MachineDrainRule ${rule.name}`;

  if (!pod.controller) return "has no controller, so nothing would replace it";
  if (isDaemon(pod)) return "has lost its DaemonSet, so nothing would replace it";
  if (isOfJob(pod) && !(owner && survivesEviction(owner)))
    return `belongs to Job ${pod.controller.name}, which might not try again`;
  if (isSafeToEvict(pod)) return undefined;
  if (!isOfJob(pod) && !REPLICATING.includes(controllerType(pod) ?? ""))
    return `belongs to ${pod.controller.kind} ${pod.controller.name}, which might not replace it`;

  const safe = (pod.annotations[SAFE_VOLUMES] ?? "").split(",").map((name) => name.trim());
  const lost = pod.localVolumes.filter(({ name }) => name === "" || !safe.includes(name));
  const onHost = lost.find(({ type }) => type === "hostPath");
  if (onHost) return `has the hostPath volume ${onHost.name}, whose data would not move with it`;
  return lost.length > 0 && !evictEmptyDir ? 'has an emptyDir volume, and "evictEmptyDir" is not set' : undefined;
}

/** Of a namespace's labels only its name is known here, so a requirement on any other is taken to hold. */
function mayApply({ pods }: DrainRule, { namespace, labels }: Pod): boolean {
  const known = { "kubernetes.io/metadata.name": namespace };
  return (
    pods.length === 0 ||
    pods.some(
      ({ selector, namespaceSelector }) =>
        selects(selector ?? {}, labels) &&
        requirementsOf(namespaceSelector ?? {}).every((each) => !Object.hasOwn(known, each.key) || meets(known, each)),
    )
  );
}

const failureRuleSchema = z.object({ action: z.string(), onPodConditions: listOf(z.object({ type: z.string() })) });
const jobSchema = z.object({
  spec: z.object({
    backoffLimit: z.number().default(6),
    backoffLimitPerIndex: z.number().optional(),
    podFailurePolicy: z.object({ rules: z.array(failureRuleSchema).default([]) }).prefault({}),
  }),
  status: z.object({ failed: z.number().default(0), active: z.number().default(1) }).prefault({}),
});

/** An eviction counts as a failure of the pod, unless the Job's policy says otherwise. Any active pod may be next. */
function survivesEviction(job: KubernetesObject): boolean {
  const { spec, status } = jobSchema.parse(job);
  for (const { action, onPodConditions } of spec.podFailurePolicy.rules) {
    if (action === "FailJob" || action === "FailIndex") return false;
    if (action === "Count") break;
    if (onPodConditions.some(({ type }) => type === "DisruptionTarget")) return true;
  }
  return status.failed < (spec.backoffLimitPerIndex ?? Infinity) && status.failed + status.active <= spec.backoffLimit;
}

/** As Karpenter reads it: "true", or a duration from the pod's start. Any other value does not protect. */
function mustNotBeDisrupted({ annotations, startTime }: Pod, now: Instant): boolean {
  const value = annotations[DO_NOT_DISRUPT];
  if (value === undefined || value === "true") return value === "true";
  try {
    const duration = parseDuration(value);
    return duration > 0 && (startTime === undefined || now < Date.parse(startTime) + duration);
  } catch (error) {
    if (error instanceof InvalidDuration) return false;
    throw error;
  }
}
