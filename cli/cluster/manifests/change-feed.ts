import { groupPrefix } from "../../../shared/cluster/identity.ts";
import { groupOf, resourceName, SECRETS, VALIDATING_WEBHOOKS } from "../../../shared/cluster/resources.ts";
import { watchesIn } from "../../../shared/cluster/rights.ts";
import type { Watch } from "../../../shared/definition.ts";
import { digest } from "../../../shared/digest.ts";
import { manifest, type ClusterInstallation, type ClusterManifest } from "./manifest.ts";
import { inNamespaces, webhookBasics } from "./webhook.ts";

/** A webhook for each thing that is watched, since selectors belong to a webhook and each should be narrow. */
export function changeFeed(installation: ClusterInstallation): ClusterManifest[] {
  const { config, definitions, cluster, hooks } = installation;
  if (!hooks) return [];
  const watches = definitions
    .flatMap((definition) => watchesIn(config, definition, cluster))
    // A webhook is sent the whole object, and no Secret or release may leave that way. The resync finds them.
    .filter(({ resource, labels }) => resourceName(resource) !== resourceName(SECRETS) && labels?.owner !== "helm");
  const webhooks = new Map(
    watches.map((watch) => {
      const scope = scopeOf(watch);
      const name = `${watch.resource.plural}-${digest([JSON.stringify(scope)], 8)}.changes.podless.dev`;
      const basics = webhookBasics(hooks, cluster, "changes");
      return [name, { name, ...basics, ...scope, matchConditions: worthTelling(config.instanceId) }];
    }),
  );
  if (webhooks.size === 0) return [];
  const name = `${config.instanceId}.changes.podless.dev`;
  return [manifest(installation, VALIDATING_WEBHOOKS, { name }, { webhooks: [...webhooks.values()] })];
}

function scopeOf({ resource, namespaces, labels, status }: Watch): object {
  const matchExpressions = resource.namespaced ? inNamespaces(namespaces) : [];
  const rule = {
    apiGroups: [groupOf(resource)],
    // Only the name is used, so no version needs converting.
    apiVersions: ["*"],
    operations: ["CREATE", "UPDATE", "DELETE"],
    resources: status ? [resource.plural, `${resource.plural}/status`] : [resource.plural],
    scope: resource.namespaced ? "Namespaced" : "Cluster",
  };
  return {
    rules: [rule],
    ...(matchExpressions.length > 0 && { namespaceSelector: { matchExpressions } }),
    ...(labels && { objectSelector: { matchLabels: labels } }),
  };
}

/** `ingest` skips these too, but a call that is not made holds no write and costs nothing. */
function worthTelling(instanceId: string): object[] {
  const ours = `request.userInfo.groups.exists(group, group.startsWith('${groupPrefix(instanceId)}'))`;
  return [
    { name: "not-a-dry-run", expression: "!has(request.dryRun) || !request.dryRun" },
    { name: "not-our-own-write", expression: `!has(request.userInfo.groups) || !${ours}` },
  ];
}
