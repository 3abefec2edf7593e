import { kubernetesGroup } from "../../../shared/config/identity.ts";
import { requireCluster } from "../../../shared/config/lookup.ts";
import { OWN_NAMESPACE } from "../../../shared/config/names.ts";
import { needsCluster, rightsIn, type KubernetesRight } from "../../../shared/engine/definition.ts";
import {
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  groupOf,
  namespacesToQuery,
  ROLE_BINDINGS,
  ROLES,
  SERVICE_ACCOUNTS,
} from "../../../shared/kubernetes/resources.ts";
import { manifest, type ClusterInstallation, type ClusterManifest } from "./manifest.ts";

const RBAC_GROUP = groupOf(ROLES);

interface Rule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly verbs: readonly string[];
}

/** For each function, a role and its binding in each namespace where it has rights, and one pair for the cluster. */
export function functionRoles(installation: ClusterInstallation): ClusterManifest[] {
  const { config, definitions, cluster } = installation;
  return definitions.flatMap((definition) => {
    const name = kubernetesGroup(config.instanceId, definition.name);
    const rights = rightsIn(config, definition, cluster);
    const scopes = (right: KubernetesRight): (string | undefined)[] =>
      namespacesToQuery(right.resource, right.namespaces);
    return [...new Set(rights.flatMap(scopes))].flatMap((namespace) => {
      const rules = rulesOf(rights.filter((right) => scopes(right).includes(namespace)));
      return granted(installation, { name, namespace }, rules, { apiGroup: RBAC_GROUP, kind: "Group", name });
    });
  });
}

/** For a cluster reached by a stored kubeconfig: the account that it logs in as, which may only become the functions. */
export function loginAccount(installation: ClusterInstallation): ClusterManifest[] {
  const { config, definitions, cluster } = installation;
  const resourceNames = definitions
    .filter((definition) => needsCluster(config, definition, cluster))
    .map(({ name }) => kubernetesGroup(config.instanceId, name));
  // To RBAC, no names would mean all names.
  if (requireCluster(config, cluster).kubeconfig?.secret === undefined || resourceNames.length === 0) return [];
  const account = { name: config.instanceId, namespace: OWN_NAMESPACE };
  const rule = { apiGroups: [""], resources: ["users", "groups"], resourceNames, verbs: ["impersonate"] };
  return [
    manifest(installation, SERVICE_ACCOUNTS, account, { automountServiceAccountToken: false }),
    ...granted(installation, { name: `podless:${config.instanceId}` }, [rule], { kind: "ServiceAccount", ...account }),
  ];
}

function granted(
  installation: ClusterInstallation,
  named: { readonly name: string; readonly namespace?: string },
  rules: readonly Rule[],
  subject: object,
): ClusterManifest[] {
  const [role, binding] =
    named.namespace === undefined ? [CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS] : [ROLES, ROLE_BINDINGS];
  const roleRef = { apiGroup: RBAC_GROUP, kind: role.kind, name: named.name };
  return [
    manifest(installation, role, named, { rules }),
    manifest(installation, binding, named, { roleRef, subjects: [subject] }),
  ];
}

/** One rule for each resource and set of names, in an order that does not depend on the definition's. */
function rulesOf(rights: readonly KubernetesRight[]): Rule[] {
  const rules = new Map<string, Rule>();
  for (const { resource, subresource, names, verbs } of rights) {
    const target = {
      apiGroups: [groupOf(resource)],
      resources: [subresource === undefined ? resource.plural : `${resource.plural}/${subresource}`],
      ...(names && { resourceNames: [...new Set(names)].sort() }),
    };
    const key = JSON.stringify(target);
    rules.set(key, { ...target, verbs: [...new Set([...(rules.get(key)?.verbs ?? []), ...verbs])].sort() });
  }
  return [...rules].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, rule]) => rule);
}
