import * as z from "zod";
import { InvalidDuration, parseDuration, type Instant } from "../../../shared/base/time.ts";
import type { KubernetesObject, OwnerReference } from "../../../shared/kubernetes/cluster.ts";
import { conditionsSchema, findCondition } from "../../../shared/kubernetes/objects.ts";
import { DO_NOT_DISRUPT } from "./nodes.ts";

const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";

export interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly controller?: OwnerReference;
  readonly startTime?: string;
  readonly ready: boolean;
  readonly finished: boolean;
  readonly terminating: boolean;
  readonly hasEmptyDir: boolean;
}

const podSchema = z.object({
  spec: z.object({ volumes: z.array(z.object({ emptyDir: z.unknown().optional() })).nullish() }).optional(),
  status: z
    .object({ phase: z.string().optional(), startTime: z.string().nullish(), conditions: conditionsSchema })
    .optional(),
});

export function podOf(object: KubernetesObject): Pod {
  const { namespace = "", name, uid, labels = {}, annotations = {}, ownerReferences } = object.metadata;
  const { spec, status } = podSchema.parse(object);
  return {
    namespace,
    name,
    uid,
    labels,
    annotations,
    controller: ownerReferences?.find(({ controller }) => controller),
    startTime: status?.startTime ?? undefined,
    ready: findCondition(status?.conditions, "Ready") !== undefined,
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    terminating: object.metadata.deletionTimestamp !== undefined,
    hasEmptyDir: (spec?.volumes ?? []).some(({ emptyDir }) => emptyDir !== undefined),
  };
}

export function isDaemon({ controller }: Pod): boolean {
  return controller?.kind === "DaemonSet" && controller.apiVersion === "apps/v1";
}

interface DrainRules {
  readonly now: Instant;
  readonly evictEmptyDir: boolean;
  /** The UIDs of the DaemonSets that exist. */
  readonly daemonSets: ReadonlySet<string>;
}

/** What a drain does with a pod. One that is protected keeps its whole node from being a victim. */
type DrainAction = "leave" | "await" | "evict" | { readonly protection: string };

export function drainActionFor(pod: Pod, { now, evictEmptyDir, daemonSets }: DrainRules): DrainAction {
  if (pod.finished || "kubernetes.io/config.mirror" in pod.annotations) return "leave";
  const isLiveDaemon = isDaemon(pod) && daemonSets.has(pod.controller?.uid ?? "");
  if (pod.terminating) return isLiveDaemon ? "leave" : "await";
  if (mustNotBeDisrupted(pod, now)) return { protection: `is marked ${DO_NOT_DISRUPT}` };
  if (pod.annotations[SAFE_TO_EVICT] === "false") return { protection: `is marked ${SAFE_TO_EVICT}=false` };
  if (isLiveDaemon) return "leave";
  if (isDaemon(pod)) return { protection: "has lost its DaemonSet, so nothing would replace it" };
  if (!pod.controller) return { protection: "has no controller, so nothing would replace it" };
  if (pod.hasEmptyDir && !evictEmptyDir && pod.annotations[SAFE_TO_EVICT] !== "true")
    return { protection: 'has an emptyDir volume, and "evictEmptyDir" is not set' };
  return "evict";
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
