import pLimit from "p-limit";
import * as z from "zod";
import { truncate } from "../../base/text.ts";
import { requireCluster } from "../../config/lookup.ts";
import type { KubernetesRight } from "../../engine/definition.ts";
import type { CheckContext, CheckResult } from "../../engine/reconciler.ts";
import type { Cluster } from "../../kubernetes/cluster.ts";
import { ClusterError, isClusterError } from "../../kubernetes/errors.ts";
import { describeTarget, type Target } from "../../kubernetes/paths.ts";
import { ACCESS_REVIEWS, groupOf, namespacesToQuery, SELF_ACCESS_REVIEWS } from "../../kubernetes/resources.ts";
import { responseError } from "../../kubernetes/response.ts";
import { installCommand, bulletList } from "./check.ts";

const CONCURRENCY = 8;

/** How the cluster is being reached, which decides the remedy to suggest. */
type AccessMethod = "eks" | "secret" | "laptop";

/** Whether the API server can be reached, is who it says, and takes our credentials. */
export async function checkConnection(context: CheckContext, name: string, deployed: boolean): Promise<CheckResult> {
  const check = "connection";
  try {
    // Unlike /version, this is not open to anonymous callers.
    const response = await (await context.cluster(name)).request({ method: "GET", path: "/api" });
    if (response.status !== 200) throw responseError(name, "GET /api", response);
    if (response.body.includes('"APIVersions"'))
      return { check, outcome: "ok", message: "the API server accepts the login" };
    return {
      check,
      outcome: "failed",
      message: "what answers is not a Kubernetes API server",
      remedy: "Check the server's address.",
    };
  } catch (error) {
    if (!isClusterError(error)) throw error;
    const { eks, kubeconfig } = requireCluster(context.config, name);
    const way = deployed && eks ? "eks" : deployed && kubeconfig?.secret ? "secret" : "laptop";

    return {
      check,
      outcome: "failed",
      message: error.detail,
      remedy: remedyFor(error, way, `${context.config.instanceId}-access-${name}`),
    };
  }
}

function remedyFor({ reason, cluster }: ClusterError, way: AccessMethod, accessStack: string): string | undefined {
  const deployAccess = `Deploy the access stack: npx cdk deploy ${accessStack}`;
  switch (reason) {
    case "NoCredentials":
      return {
        eks: deployAccess,
        secret: "Store a kubeconfig in the secret, with its CA and its token or certificate inline.",
        laptop: "Make kubectl work with this cluster, and name its context with --context or kubeconfig.context.",
      }[way];
    case "Unreachable":
      return way === "laptop"
        ? "Check the server's address, and any VPN or proxy-url that leads to it."
        : 'Check the address. A private endpoint needs "vpc" in podless.yaml, a route, and its port open to the functions\' security groups.';
    case "UntrustedCertificate":
      return way === "eks"
        ? "The CA came from EKS, so something between the functions and the cluster is intercepting TLS."
        : "The kubeconfig has the wrong CA or server name. Put the cluster's own CA into certificate-authority-data.";
    case "Unauthorized":
      return {
        eks: `The role has no access entry, or the cluster's authentication mode is CONFIG_MAP. ${deployAccess}`,
        secret:
          "The token or certificate has expired or was revoked. Store a new one in the secret: it is read again at once.",
        laptop: "The token or certificate has expired or was revoked. Log in again, or get a new kubeconfig.",
      }[way];
    case "Forbidden":
      return way === "secret"
        ? `The secret's user may not act as this function. Run: ${installCommand(cluster)}`
        : "The login has no credentials, or not even the rights that every user has.";
    default:
      return undefined;
  }
}

const answer = z.object({ status: z.object({ allowed: z.boolean() }) });

/** Returns the permissions that the cluster's authorizer denies to `group`, or to the caller if there is no group. */
export async function missingRights(
  cluster: Cluster,
  rights: readonly KubernetesRight[],
  group?: string,
): Promise<string[]> {
  const limit = pLimit(CONCURRENCY);
  const allows = async ({ resource }: KubernetesRight, verb: string, target: Target): Promise<boolean> => {
    const resourceAttributes = { verb, group: groupOf(resource), resource: resource.plural, ...target };
    const subject = group !== undefined && { user: group, groups: [group, "system:authenticated"] };
    const spec = { resourceAttributes, ...subject };
    const review = await cluster.create(subject ? ACCESS_REVIEWS : SELF_ACCESS_REVIEWS, undefined, { spec });
    return answer.parse(review).status.allowed;
  };
  const answers = await Promise.all(
    rights.flatMap((right) =>
      targetsOf(right).map(async ({ namespace, ...target }) => {
        const allowed = await limit.map(right.verbs, (verb) => allows(right, verb, { ...target, namespace }));
        const verbs = right.verbs.filter((_, index) => !allowed[index]);
        return verbs.length === 0
          ? []
          : [{ what: `${verbs.join(", ")} ${describeTarget(right.resource, target)}`, namespace }];
      }),
    ),
  ).finally(limit.clearQueue);
  const refused = answers.flat();
  return [...new Set(refused.map(({ what }) => what))].map((line) => {
    const namespaces = new Set(refused.flatMap(({ what, namespace }) => (what === line ? (namespace ?? []) : [])));
    return namespaces.size === 0
      ? `${line} across the cluster`
      : `${line} in ${truncate([...namespaces].join(", "), 200)}`;
  });
}

/** Checks a function's permissions: those of `group` if it is given, and otherwise the caller's own. */
export async function checkRights(
  cluster: Cluster,
  rights: readonly KubernetesRight[],
  group?: string,
): Promise<CheckResult> {
  const missing = await missingRights(cluster, rights, group);
  if (missing.length === 0) return { check: "rights", outcome: "ok", message: "it has every right that it needs" };
  const remedy = `Its Role or RoleBinding is missing or out of date. Run: ${installCommand(cluster.name)}`;
  return { check: "rights", outcome: "failed", message: `it may not:${bulletList(missing)}`, remedy };
}

function targetsOf({ resource, subresource, namespaces, names }: KubernetesRight): Target[] {
  return namespacesToQuery(resource, namespaces).flatMap((namespace) =>
    (names ?? [undefined]).map((name) => ({ namespace, name, subresource })),
  );
}
