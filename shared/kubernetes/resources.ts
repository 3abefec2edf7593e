import type { Resource } from "./cluster.ts";

export function namespaced(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: true };
}

export function clusterWide(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: false };
}

export const CONFIG_MAPS = namespaced("v1", "ConfigMap", "configmaps");
export const EVENTS = namespaced("v1", "Event", "events");
export const LIMIT_RANGES = namespaced("v1", "LimitRange", "limitranges");
export const NAMESPACES = clusterWide("v1", "Namespace", "namespaces");
export const NODES = clusterWide("v1", "Node", "nodes");
export const PODS = namespaced("v1", "Pod", "pods");
export const RESOURCE_QUOTAS = namespaced("v1", "ResourceQuota", "resourcequotas");
export const SECRETS = namespaced("v1", "Secret", "secrets");
export const SERVICE_ACCOUNTS = namespaced("v1", "ServiceAccount", "serviceaccounts");
export const SERVICES = namespaced("v1", "Service", "services");
export const CONTROLLER_REVISIONS = namespaced("apps/v1", "ControllerRevision", "controllerrevisions");
export const DAEMON_SETS = namespaced("apps/v1", "DaemonSet", "daemonsets");
export const DEPLOYMENTS = namespaced("apps/v1", "Deployment", "deployments");
export const REPLICA_SETS = namespaced("apps/v1", "ReplicaSet", "replicasets");
export const STATEFUL_SETS = namespaced("apps/v1", "StatefulSet", "statefulsets");
export const JOBS = namespaced("batch/v1", "Job", "jobs");
export const LEASES = namespaced("coordination.k8s.io/v1", "Lease", "leases");
export const POD_DISRUPTION_BUDGETS = namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
export const PRIORITY_CLASSES = clusterWide("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");

const RBAC = "rbac.authorization.k8s.io/v1";
export const ROLES = namespaced(RBAC, "Role", "roles");
export const ROLE_BINDINGS = namespaced(RBAC, "RoleBinding", "rolebindings");
export const CLUSTER_ROLES = clusterWide(RBAC, "ClusterRole", "clusterroles");
export const CLUSTER_ROLE_BINDINGS = clusterWide(RBAC, "ClusterRoleBinding", "clusterrolebindings");

const AUTHORIZATION = "authorization.k8s.io/v1";
export const ACCESS_REVIEWS = clusterWide(AUTHORIZATION, "SubjectAccessReview", "subjectaccessreviews");
export const SELF_ACCESS_REVIEWS = clusterWide(AUTHORIZATION, "SelfSubjectAccessReview", "selfsubjectaccessreviews");

const ADMISSION = "admissionregistration.k8s.io/v1";
export const VALIDATING_WEBHOOKS = clusterWide(
  ADMISSION,
  "ValidatingWebhookConfiguration",
  "validatingwebhookconfigurations",
);
export const MUTATING_WEBHOOKS = clusterWide(
  ADMISSION,
  "MutatingWebhookConfiguration",
  "mutatingwebhookconfigurations",
);

const ARGO = "argoproj.io/v1alpha1";
export const ANALYSIS_RUNS = namespaced(ARGO, "AnalysisRun", "analysisruns");
export const ANALYSIS_TEMPLATES = namespaced(ARGO, "AnalysisTemplate", "analysistemplates");
export const CLUSTER_ANALYSIS_TEMPLATES = clusterWide(ARGO, "ClusterAnalysisTemplate", "clusteranalysistemplates");
export const EXPERIMENTS = namespaced(ARGO, "Experiment", "experiments");
export const ROLLOUTS = namespaced(ARGO, "Rollout", "rollouts");

/** Empty for the core group. */
export function groupOf({ apiVersion }: { readonly apiVersion: string }): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

/** As kubectl names a type: `secrets`, `jobs.batch`. */
export function resourceName(resource: Resource): string {
  return [resource.plural, groupOf(resource)].filter((part) => part !== "").join(".");
}

/** The namespace of each request that covers `namespaces`. `undefined` is one request for all namespaces. */
export function namespacesToQuery(
  resource: { readonly namespaced: boolean },
  namespaces: readonly string[],
): (string | undefined)[] {
  return !resource.namespaced || namespaces.includes("*") ? [undefined] : [...new Set(namespaces)];
}

export const STAGES = namespaced("kargo.akuity.io/v1alpha1", "Stage", "stages");

export const APPLICATIONS = namespaced("argoproj.io/v1alpha1", "Application", "applications");

export const HELM_RELEASES = namespaced("helm.toolkit.fluxcd.io/v2", "HelmRelease", "helmreleases");
export const KUSTOMIZATIONS = namespaced("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations");
