import type { PodScalerConfig } from "../config/pod-scaler.ts";
import type { RecordKey, RecordType } from "../engine/records.ts";
import type { Instant } from "../units/time.ts";
import type { Workload } from "../workload/identity.ts";
import type { PerResource, ResourceName } from "./amounts.ts";

/** One resource of one container. Each amount is a Quantity's text. */
export interface Sizing {
  /** By the pod that was seen last. */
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
  /** While a request is over ten times too small: the run that said so. */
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

/** What in a namespace bears on a pod's resources. */
export interface NamespaceConstraints {
  readonly limits: readonly LimitRule[];
  readonly hasQuota: boolean;
  readonly autoscaled: readonly Autoscaled[];
}

interface ClusterFacts {
  /** When all the namespaces' facts were last compared with the cluster. */
  readonly checkedAt: Instant;
  /** The configured class, if it exists. */
  readonly priorityClass?: string;
}

/** The group of each of these is the cluster. This one is named by its workload's key. */
export const RECOMMENDATIONS: RecordType<Recommendation> = { name: "recommendation" };
/** Named by the namespace. Only one that has opted in has a record. */
export const NAMESPACE_CONSTRAINTS: RecordType<NamespaceConstraints> = { name: "namespace-facts" };
export const CLUSTER_FACTS: RecordType<ClusterFacts> = { name: "cluster-facts" };
/** Up to when all use has been digested. `basis` stands for the settings that decide which use that is. */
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
    /** Absent until the first use is digested. */
    readonly coveredUntil?: string;
    readonly settings: Omit<PodScalerConfig, "prometheus">;
    /** Of the namespace that was asked for, if it has opted in. */
    readonly facts?: NamespaceConstraints;
  };
}
