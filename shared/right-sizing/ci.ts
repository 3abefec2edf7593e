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
export function ciJobOf(podName: string, labels: Labels): CiJob | undefined {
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
