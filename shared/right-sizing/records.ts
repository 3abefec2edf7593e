import type { PodScalerConfig } from "../config/pod-scaler.ts";
import type { RecordKey, RecordType } from "../engine/ports.ts";
import type { Instant } from "../base/time.ts";
import type { Workload } from "./workload.ts";
import type { PerResource, ResourceName } from "./amounts.ts";

/** One resource of one container. Each amount is a Quantity's text. */
export interface Sizing {
  /** The request of the pod that was seen last. */
  readonly requested?: string;
  readonly limit?: string;
  /** The quantile or the peak. Like `recommended`, it is absent while there is too little data. */
  readonly used?: string;
  readonly recommended?: string;
  readonly peak?: string;
  /** The usage at each of `PERCENTILES`, in cores or bytes. */
  readonly percentiles?: readonly number[];
  /** The backtest: the share of the newest usage that was above what the older usage alone would have recommended. */
  readonly overrun?: number;
  readonly oomKilled?: true;
  /** The most memory that an OOM kill showed to be too little. */
  readonly killedAt?: string;
  readonly throttled?: true;
  /** A HorizontalPodAutoscaler scales the workload on this resource, according to kube-state-metrics. */
  readonly autoscaled?: true;
  /** The container has not been seen for long enough to be lowered. */
  readonly shortHistory?: true;
}

export const PERCENTILES = [0, 10, 25, 50, 75, 90, 95, 99, 100] as const;

export interface ContainerSizing extends PerResource<Sizing> {
  readonly name: string;
  /** How many run at a time. It is a fraction for a container that runs only now and then. */
  readonly replicas?: number;
}

/** It holds no time and no count of samples, so a steady workload's record is not written again. */
export interface Recommendation extends Workload {
  readonly containers: readonly ContainerSizing[];
  /** The run that reported a request as over ten times too small. It is kept for as long as that is so. */
  readonly reportedBy?: string;
}

/** One entry of a LimitRange's `spec.limits`. */
export interface LimitRule {
  readonly type: "Container" | "Pod";
  readonly min?: PerResource<string>;
  readonly max?: PerResource<string>;
  readonly default?: PerResource<string>;
  readonly defaultRequest?: PerResource<string>;
  readonly maxLimitRequestRatio?: PerResource<string>;
}

export interface Autoscaled {
  /** An `ownerKey`. */
  readonly owner: string;
  readonly resource: ResourceName;
  /** Absent for all of a pod's containers. */
  readonly container?: string;
}

/** `scope` is a quota that counts only the pods of some QoS or priority class, which a change can move a pod into. */
export type QuotaSubject = `${"requests" | "limits"}.${ResourceName}` | "scope";

/** The objects in a namespace that limit how a pod's resources may be changed. */
export interface NamespaceConstraints {
  readonly limits: readonly LimitRule[];
  readonly hasQuota: boolean;
  /** What the quotas bound. A record from before this field has only `hasQuota`, which then stands for everything. */
  readonly quotaOn?: readonly QuotaSubject[];
  readonly autoscaled: readonly Autoscaled[];
}

interface ClusterFacts {
  /** When every namespace's constraints were last compared with the cluster. */
  readonly checkedAt: Instant;
  /** The configured class, if it exists. */
  readonly priorityClass?: string;
}

/** All of these records are grouped by cluster. A recommendation is named by its workload's key. */
export const RECOMMENDATIONS: RecordType<Recommendation> = { name: "recommendation" };
/** Named by the namespace. Only one that has opted in has a record. */
export const NAMESPACE_CONSTRAINTS: RecordType<NamespaceConstraints> = { name: "namespace-facts" };
export const CLUSTER_FACTS: RecordType<ClusterFacts> = { name: "cluster-facts" };
/** The time up to which all usage has been read. `basis` is a digest of the settings that select the usage. */
export const COVERAGE: RecordType<{ readonly until: Instant; readonly basis: string }> = { name: "usage-coverage" };

/** For a type of which a cluster has one record. */
export function soleKey(cluster: string): RecordKey {
  return { group: cluster, name: "-" };
}

/** The reply to `GET /v1/clusters/{cluster}/recommendations?namespace=&workload=&limit=&continue=`. */
export interface RecommendationList {
  /** In order of key. */
  readonly items: readonly Recommendation[];
  readonly metadata: {
    readonly continue?: string;
    /** Absent until usage has been read for the first time. */
    readonly coveredUntil?: string;
    readonly settings: Omit<PodScalerConfig, "prometheus">;
    /** The constraints of the namespace that was asked for, if it has opted in. */
    readonly facts?: NamespaceConstraints;
  };
}
