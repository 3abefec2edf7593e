import { requireCluster } from "../../../shared/cluster/connect.ts";
import { MUTATING_WEBHOOKS, PRIORITY_CLASSES } from "../../../shared/cluster/resources.ts";
import { namespacesOf } from "../../../shared/config/lookup.ts";
import { ENABLED_LABEL } from "../../../shared/config/names.ts";
import { policyOf } from "../../../shared/scaling/settings.ts";
import { manifest, type ClusterInstallation, type ClusterManifest } from "./manifest.ts";
import { inNamespaces, webhookBasics } from "./webhook.ts";

/** The webhook that sizes pods, and the priority class that the ci profile gives to large ones. */
export function podScaler(installation: ClusterInstallation): ClusterManifest[] {
  const { config, cluster, hooks } = installation;
  const settings = requireCluster(config, cluster);
  if (!hooks || !settings.podScaler) return [];

  const webhook = {
    name: "pods.podless.dev",
    ...webhookBasics(hooks, cluster, "pods"),
    // So that it sees the sidecars which later webhooks inject.
    reinvocationPolicy: "IfNeeded",
    // Resources cannot be changed in an ordinary update.
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"], scope: "Namespaced" }],
    namespaceSelector: {
      matchLabels: { [ENABLED_LABEL]: "true" },
      matchExpressions: [
        { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["kube-system"] },
        ...inNamespaces(namespacesOf(settings)),
      ],
    },
  };
  const { priorityClass } = policyOf(settings.podScaler);
  const classes = (priorityClass ? [priorityClass] : []).map(({ name, value }) =>
    manifest(
      installation,
      PRIORITY_CLASSES,
      { name },
      { value, preemptionPolicy: "Never", description: "Large pods go first in the queue, and evict nothing." },
    ),
  );
  const name = `${config.instanceId}.pods.podless.dev`;
  return [...classes, manifest(installation, MUTATING_WEBHOOKS, { name }, { webhooks: [webhook] })];
}
