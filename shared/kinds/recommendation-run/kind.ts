import * as z from "zod";
import { parse } from "../../base/validation.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import type { RecommendationStatus } from "./status.ts";

/** The spec is empty, because all that a run needs is in its cluster's configuration. */
export type RecommendationSpec = Record<string, never>;

export type RecommendationRun = Run<RecommendationSpec, RecommendationStatus>;

/** The name of every run that podless starts itself. */
export const RUN_NAME = "usage";

const specSchema = z.strictObject({}).nullish();

/** Reads the usage that a cluster's histograms do not yet cover, and updates its recommendations. */
export const recommendationRunKind: Kind<RecommendationSpec, RecommendationStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "RecommendationRun",
  capability: "podScaler",
  scope: "cluster",
  pending: { phase: "Pending", counts: { samples: 0, workloads: 0, recommended: 0, changed: 0, forgotten: 0 } },
  accept: (spec) => ({ spec: parse(specSchema, spec, ["spec"]) ?? {} }),
};
