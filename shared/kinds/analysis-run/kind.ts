import { refuse } from "../../base/errors.ts";
import { ANALYSIS_RUNS } from "../../kubernetes/resources.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import { subjectOfArguments } from "../subject.ts";
import { planMetrics } from "./plan.ts";
import { parseRunSpec, type AnalysisSpec } from "./spec.ts";
import type { AnalysisStatus } from "./status.ts";

export type AnalysisRun = Run<AnalysisSpec, AnalysisStatus>;

export const analysisRunKind: Kind<AnalysisSpec, AnalysisStatus> = {
  apiVersion: ANALYSIS_RUNS.apiVersion,
  name: "AnalysisRun",
  capability: "analysis",
  scope: "namespace",
  clusterOptional: true,
  pending: { phase: "Pending" },
  accept(value, request) {
    const spec = parseRunSpec(value);
    if (spec.terminate) refuse(["spec", "terminate"], "would pass the run without a measurement. Take it out");
    planMetrics({ spec, annotations: request?.annotations });
    return { spec };
  },
  subject: ({ args }) => subjectOfArguments(args),
};
