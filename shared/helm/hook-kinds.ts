import type { Resource } from "../kubernetes/cluster.ts";
import {
  CONFIG_MAPS,
  JOBS,
  PODS,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
} from "../kubernetes/resources.ts";

/** The kinds that the configuration may allow by name alone, in the order in which Helm installs them. */
const HOOK_KINDS: readonly Resource[] = [
  { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", plural: "networkpolicies", namespaced: true },
  SERVICE_ACCOUNTS,
  SECRETS,
  CONFIG_MAPS,
  { apiVersion: "v1", kind: "PersistentVolumeClaim", plural: "persistentvolumeclaims", namespaced: true },
  ROLES,
  ROLE_BINDINGS,
  SERVICES,
  PODS,
  { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments", namespaced: true },
  JOBS,
];

export const HOOK_KIND_NAMES = HOOK_KINDS.map(({ kind }) => kind);
export const DEFAULT_HOOK_KINDS = [PODS, JOBS, CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS].map(({ kind }) => kind);

/** A known kind's name, or any other type in full. */
export type ConfiguredKind = string | Omit<Resource, "namespaced">;

/** Every one is addressed within a namespace, so a type that has none is not found, whatever the configuration says. */
export function configuredResources(kinds: readonly ConfiguredKind[], known: readonly Resource[]): Resource[] {
  return kinds.flatMap((entry) =>
    typeof entry === "string" ? known.filter(({ kind }) => kind === entry) : { ...entry, namespaced: true },
  );
}

export function hookResources(kinds: readonly ConfiguredKind[] = DEFAULT_HOOK_KINDS): Resource[] {
  return configuredResources(kinds, HOOK_KINDS);
}
