import type { RunStatus } from "../run.ts";

/** Times are RFC 3339. `after` is the key of the last workload that the stage is done with. */
export type RecommendationProgress =
  /** The usage in the window (`from`, `to`] is being read. The whole run reads from `since` up to `until`. */
  | {
      readonly stage: "digesting";
      readonly since: string;
      readonly until: string;
      readonly from: string;
      readonly to: string;
      readonly after?: string;
    }
  | { readonly stage: "recommending"; readonly after?: string };

export interface RecommendationCounts {
  readonly samples: number;
  readonly workloads: number;
  /** Workloads that have enough data. */
  readonly recommended: number;
  readonly changed: number;
  readonly forgotten: number;
}

export interface RecommendationStatus extends RunStatus {
  /** Absent before the first step and after the last. */
  readonly progress?: RecommendationProgress;
  readonly counts: RecommendationCounts;
}
