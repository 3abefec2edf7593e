import type { Resource } from "./cluster/cluster.ts";
import type { ClusterConfig, Config } from "./config/config.ts";
import type { RecordType } from "./engine/records.ts";
import type { Kind } from "./kinds/kind.ts";
import type { Route } from "./web/route.ts";

/** What a function needs, as data. The stack, the printed RBAC, the change feed and `doctor` all follow from it. */
export interface Definition {
  /** Its folder's name. Also names its queue, its role and its Kubernetes group. */
  readonly name: string;
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  /** The kind that it reconciles. A function without one answers HTTP. */
  readonly reconciles?: Kind;
  /** What it answers, if it answers HTTP. */
  readonly routes?: readonly Route[];
  /** The sources of the events that it puts on the bus. Every reconciler has `podless`, without saying so. */
  readonly publishes?: readonly string[];
  /** Whether it reads the key that the clusters' hook tokens are derived from. A `token` route implies it. */
  readonly readsHookKey?: boolean;
  /** Whether it has work in this cluster. Where it has none it has no rights, ticks or changes. */
  readonly enabled: (cluster: ClusterConfig) => boolean;
  /** Other kinds whose runs it starts, stops and reads. */
  readonly starts?: readonly Kind[];
  /** Other kinds whose runs it only reads. */
  readonly reads?: readonly Kind[];
  readonly records?: {
    readonly read?: readonly RecordType<unknown>[];
    readonly write?: readonly RecordType<unknown>[];
  };
  /** Its rights in Kubernetes for its work on one cluster where it is enabled. */
  readonly kubernetes?: (cluster: ClusterConfig) => readonly KubernetesRight[];
  /** The objects whose changes it wants to hear of, likewise. */
  readonly watches?: (cluster: ClusterConfig, config: Config) => readonly Watch[];
  /** Rights in AWS for its own role, beyond the table, the queues and the bus. */
  readonly aws?: (config: Config) => readonly AwsRight[];
  /** Rights in an EKS cluster's own account, for the role that it assumes there. */
  readonly clusterAws?: (cluster: ClusterConfig) => readonly AwsRight[];
}

/** Where a right or a watch applies. */
export interface NamespaceScope {
  /** Another configured cluster, as when Argo CD lives elsewhere. By default the cluster in question. */
  readonly cluster?: string;
  /** `"*"` among them means all namespaces, which is also how a type without a namespace is reached. */
  readonly namespaces: readonly string[];
}

export interface KubernetesRight extends NamespaceScope {
  readonly resource: Resource;
  readonly subresource?: string;
  readonly verbs: readonly ("get" | "list" | "watch" | "create" | "update" | "patch" | "delete")[];
  readonly names?: readonly string[];
}

export interface Watch extends NamespaceScope {
  readonly resource: Resource;
  /** Only objects with all of these labels. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Whether writes to the status subresource matter. */
  readonly status?: boolean;
}

export interface AwsRight {
  readonly actions: readonly string[];
  /** ARNs, in which `${partition}`, `${region}` and `${account}` stand for those of the role's stack. */
  readonly resources: readonly string[];
  readonly conditions?: Readonly<Record<string, Readonly<Record<string, string | readonly string[]>>>>;
  /** Why nothing narrower will do. Required wherever a resource has a wildcard. */
  readonly wildcardReason?: string;
}
