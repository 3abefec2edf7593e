import type { Resource } from "../../cluster/cluster.ts";

export const ARGO_API_VERSION = "argoproj.io/v1alpha1";

function argo(kind: string, { namespaced = true } = {}): Resource {
  return { apiVersion: ARGO_API_VERSION, kind, plural: `${kind.toLowerCase()}s`, namespaced };
}

export const ANALYSIS_RUNS = argo("AnalysisRun");
export const ANALYSIS_TEMPLATES = argo("AnalysisTemplate");
export const CLUSTER_ANALYSIS_TEMPLATES = argo("ClusterAnalysisTemplate", { namespaced: false });
