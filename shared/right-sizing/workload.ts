import { NONE } from "../kinds/run.ts";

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

/** Identifies a pod's workload, for both the recommender and the webhook. A standalone pod has none. */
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

export type Labels = Readonly<Record<string, string | undefined>>;

const METADATA = "ci.openshift.io/metadata.";

/** The labels by which OpenShift CI and Prow say what a pod is for. */
export const CI_LABELS = {
  org: `${METADATA}org`,
  repo: `${METADATA}repo`,
  branch: `${METADATA}branch`,
  variant: `${METADATA}variant`,
  target: `${METADATA}target`,
  step: `${METADATA}step`,
  build: "openshift.io/build.name",
  release: "ci.openshift.io/release",
  app: "app",
  byProw: "created-by-prow",
  prowOrg: "prow.k8s.io/refs.org",
  prowRepo: "prow.k8s.io/refs.repo",
  prowBranch: "prow.k8s.io/refs.base_ref",
  prowContext: "prow.k8s.io/context",
  prowJob: "prow.k8s.io/job",
  prowType: "prow.k8s.io/type",
} as const;

const JOB_PREFIXES = new Map([
  ["presubmit", "pull"],
  ["batch", "pull"],
  ["postsubmit", "branch"],
  ["periodic", "periodic"],
]);

/** What a CI pod has in common with its earlier runs, whatever namespace each ran in. */
interface CiJob {
  readonly type: "build" | "prowjob" | "step" | "undefined";
  /** Org, repo, branch, variant, target, step and pod name. Any may be empty. */
  readonly parts: readonly string[];
}

/** `undefined` for a pod that is not CI's. An empty label counts as absent, as it does in Prometheus. */
function ciJobOf(podName: string, labels: Labels): CiJob | undefined {
  const label = (...names: (keyof typeof CI_LABELS)[]): string =>
    names.map((name) => labels[CI_LABELS[name]]).find(Boolean) ?? "";
  if (!label("org", "prowOrg", "step", "byProw")) return undefined;

  const source = [label("org", "prowOrg"), label("repo", "prowRepo"), label("branch", "prowBranch"), label("variant")];
  const rpmRepo = label("app") === "rpm-repo";
  const stated = rpmRepo || label("build", "release") ? "" : label("target", "prowContext");
  const target = stated || (label("byProw") && targetOfJob(label("prowJob"), label("prowType"), source));
  return {
    type: label("build") ? "build" : label("prowJob") ? "prowjob" : label("step") ? "step" : "undefined",
    parts: [...source, target, label("step"), rpmRepo || label("byProw") ? "" : podName],
  };
}

/** A job without a context is known by what follows the generated part of its name. */
function targetOfJob(job: string, type: string, [org, repo, branch, variant]: readonly string[]): string {
  const kind = JOB_PREFIXES.get(type);
  if (kind === undefined) return "";
  if (type === "periodic" && !repo) return job;
  const prefix = [kind, "ci", org, repo, branch, ...(variant ? [variant] : []), ""].join("-");
  // A label is cut at 63 characters, which may leave nothing after the prefix.
  if (prefix.length >= job.length) return "";
  return job.startsWith(prefix) ? job.slice(prefix.length) : job;
}
