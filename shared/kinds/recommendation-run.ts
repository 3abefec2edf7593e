import * as z from "zod";
import { parse } from "../parse.ts";
import type { Kind } from "./kind.ts";
import type { Run, RunStatus } from "./run.ts";

/** All that a run needs is in its cluster's configuration. */
export type RecommendationSpec = Record<string, never>;

/** Times are RFC 3339. `after` is the key of the last workload that the stage is done with. */
export type RecommendationProgress =
  /** The use in (`from`, `to`] is being read. The run reads from `since` up to `until`. */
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

export type RecommendationRun = Run<RecommendationSpec, RecommendationStatus>;

/** The name of every run that podless starts itself. */
export const RUN_NAME = "usage";

const specSchema = z.strictObject({}).nullish();

/** Reads the use that a cluster's histograms do not yet cover, and brings its recommendations up to date. */
export const recommendationRunKind: Kind<RecommendationSpec, RecommendationStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "RecommendationRun",
  capability: "podScaler",
  scope: "cluster",
  pending: { phase: "Pending", counts: { samples: 0, workloads: 0, recommended: 0, changed: 0, forgotten: 0 } },
  accept: (spec) => ({ spec: parse(specSchema, spec, ["spec"]) ?? {} }),
};
