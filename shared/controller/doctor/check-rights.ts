import pLimit from "p-limit";
import * as z from "zod";
import { truncate } from "../../base/text.ts";
import type { KubernetesRight } from "../../engine/definition.ts";
import type { CheckResult } from "../../engine/reconciler.ts";
import type { Cluster } from "../../kubernetes/cluster.ts";
import { describeTarget, type Target } from "../../kubernetes/paths.ts";
import { ACCESS_REVIEWS, groupOf, namespacesToQuery, SELF_ACCESS_REVIEWS } from "../../kubernetes/resources.ts";
import { applyRbacCommand, bulletList } from "./check.ts";

const CONCURRENCY = 8;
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
  const remedy = `Its Role or RoleBinding is missing or out of date. Run: ${applyRbacCommand(cluster.name)}`;
  return { check: "rights", outcome: "failed", message: `it may not:${bulletList(missing)}`, remedy };
}

function targetsOf({ resource, subresource, namespaces, names }: KubernetesRight): Target[] {
  return namespacesToQuery(resource, namespaces).flatMap((namespace) =>
    (names ?? [undefined]).map((name) => ({ namespace, name, subresource })),
  );
}
