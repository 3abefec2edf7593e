import type { PodScalerConfig } from "../config/pod-scaler.ts";
import type { RecordKey, RecordType } from "../engine/ports.ts";
import type { Instant } from "../base/time.ts";
import type { Workload } from "./workload.ts";
import type { PerResource, ResourceName } from "./amounts.ts";

/** One resource of one container. Each amount is a Quantity's text. */
export interface Sizing {
  /** The request of the pod that was seen last. */
  readonly requested?: string;
  /** The quantile or the peak. Like `recommended`, it is absent while there is too little data. */
  readonly used?: string;
  readonly recommended?: string;
  readonly oomKilled?: true;
}

export interface ContainerSizing extends PerResource<Sizing> {
  readonly name: string;
}

/** It holds no time and no count, so a steady workload's record is not written again. */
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

/** The objects in a namespace that limit how a pod's resources may be changed. */
export interface NamespaceConstraints {
  readonly limits: readonly LimitRule[];
  readonly hasQuota: boolean;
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
