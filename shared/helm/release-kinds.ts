import type { Resource } from "../kubernetes/cluster.ts";
import {
  CONFIG_MAPS,
  DAEMON_SETS,
  DEPLOYMENTS,
  namespaced,
  POD_DISRUPTION_BUDGETS,
  ROLE_BINDINGS,
  ROLES,
  ROLLOUTS,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
  STATEFUL_SETS,
} from "../kubernetes/resources.ts";
import { configuredResources, type ConfiguredKind } from "./hook-kinds.ts";

/** The kinds that a rollback may change unless the configuration says otherwise. */
const USUAL_KINDS: readonly Resource[] = [
  namespaced("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
  POD_DISRUPTION_BUDGETS,
  SERVICE_ACCOUNTS,
  SECRETS,
  CONFIG_MAPS,
  SERVICES,
  DAEMON_SETS,
  DEPLOYMENTS,
  namespaced("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
  STATEFUL_SETS,
  namespaced("batch/v1", "CronJob", "cronjobs"),
  namespaced("networking.k8s.io/v1", "Ingress", "ingresses"),
];

/** The kinds that the configuration may allow by name alone. */
const KNOWN_KINDS = [...USUAL_KINDS, ROLES, ROLE_BINDINGS, ROLLOUTS];

export const RELEASE_KIND_NAMES = KNOWN_KINDS.map(({ kind }) => kind);

export function releaseResources(kinds?: readonly ConfiguredKind[]): readonly Resource[] {
  return kinds ? configuredResources(kinds, KNOWN_KINDS) : USUAL_KINDS;
}
