import { NONE } from "../kinds/run-id.ts";
import { CI_LABELS, ciJobOf, type Labels } from "./ci.ts";

export interface IdentityRules {
  readonly ci: boolean;
  readonly identityLabels: readonly string[];
}

export interface Controller {
  readonly kind: string;
  readonly name: string;
}

/** All that identity may depend on: what both an incoming pod and kube-state-metrics can tell. */
export interface PodTraits {
  readonly namespace: string;
  /** Empty while it is yet to be generated. */
  readonly name: string;
  readonly labels: Labels;
  readonly controller?: Controller;
}

/** A set of pods that are expected to have the same usage. */
export interface Workload {
  /** `namespace/...`, and the name of its records. */
  readonly key: string;
  /** `NONE` for a CI job, which runs in a new namespace each time. */
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
}

/** Kubernetes leaves vowels out of a template's hash. */
const TEMPLATE_HASH = /^(.+)-[b-df-hj-np-tv-xz\d]{5,10}$/;
/** A CronJob's Jobs end in the minutes since 1970. */
const SCHEDULED_MINUTE = /^(.+)-[2-9]\d{7}$/;
const OWNERS = ["Deployment", "Rollout", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "Job"];

/**
 * Identifies a pod's workload. The recommender and the webhook both use this, so their keys agree. A standalone pod has
 * none.
 */
export function workloadOf(pod: PodTraits, { ci, identityLabels }: IdentityRules): Workload | undefined {
  const { namespace, labels, controller } = pod;
  const job = ci ? ciJobOf(pod.name, labels) : undefined;
  if (job) {
    const name = job.parts.filter(Boolean).join("/");
    return { key: `${NONE}/CI/${job.parts.join("/")}`, namespace: NONE, kind: job.type, name };
  }
  if (identityLabels.length > 0 && identityLabels.every((name) => labels[name])) {
    const name = identityLabels.map((label) => labels[label]).join(",");
    return { key: `${namespace}/Labels/${name}`, namespace, kind: "Labels", name };
  }
  const owner = controller && ownerBehind(controller);
  return owner && { key: `${namespace}/${ownerKey(owner)}`, namespace, ...owner };
}

/** The labels that `workloadOf` reads. */
export function labelsRead({ ci, identityLabels }: IdentityRules): string[] {
  return [...(ci ? Object.values(CI_LABELS) : []), ...identityLabels];
}

/** The workload that a pod's controller works for. It goes by names, so that admitting a pod needs no look-up. */
export function ownerBehind({ kind, name }: Controller): Controller | undefined {
  const deployment = kind === "ReplicaSet" ? TEMPLATE_HASH.exec(name)?.[1] : undefined;
  if (deployment) return { kind: "Deployment", name: deployment };
  const cronJob = kind === "Job" ? SCHEDULED_MINUTE.exec(name)?.[1] : undefined;
  if (cronJob) return { kind: "CronJob", name: cronJob };
  return OWNERS.includes(kind) ? { kind, name } : undefined;
}

/** A Rollout names its ReplicaSets as a Deployment does. So one that replaces a Deployment inherits its history. */
export function ownerKey({ kind, name }: Controller): string {
  return `${kind === "Rollout" ? "Deployment" : kind}/${name}`;
}

/** Whether the object with this `ownerKey` controls a pod, directly or through a ReplicaSet or a Job. */
export function standsBehind(key: string, controller: Controller): boolean {
  const [kind = "", name = ""] = key.split("/");
  // An operator's own kind cannot be traced without a look-up, but it names what it makes after itself.
  if (!OWNERS.includes(kind)) return controller.name.includes(name);
  return [controller, ownerBehind(controller)].some((one) => one && ownerKey(one) === key);
}
