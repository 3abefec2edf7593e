import type { ClusterConfig } from "../config/config.ts";
import { namespacesOf } from "../config/lookup.ts";

export const DEFAULT_ARGO_CD_NAMESPACE = "argocd";

/** Where the Applications of a cluster's Stages are. */
export interface ArgoCD {
  /** Absent if it is the Stages' own. */
  readonly cluster?: string;
  readonly namespace: string;
  /** All that may hold Applications, where "*" is any. */
  readonly namespaces: readonly string[];
  readonly refresh: boolean;
}

export function argoCDOf(settings: ClusterConfig): ArgoCD {
  const given = settings.stageHealth?.argoCD ?? {};
  const { cluster, namespace = DEFAULT_ARGO_CD_NAMESPACE, refresh = false } = given;
  const others = given.applicationNamespaces ?? (cluster === undefined ? namespacesOf(settings) : []);
  const namespaces = others.includes("*") ? ["*"] : [...new Set([namespace, ...others])];
  return { cluster, namespace, namespaces, refresh };
}
