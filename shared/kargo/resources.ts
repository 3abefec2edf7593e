import type { Resource } from "../cluster/cluster.ts";

export const STAGES: Resource = {
  apiVersion: "kargo.akuity.io/v1alpha1",
  kind: "Stage",
  plural: "stages",
  namespaced: true,
};

export const APPLICATIONS: Resource = {
  apiVersion: "argoproj.io/v1alpha1",
  kind: "Application",
  plural: "applications",
  namespaced: true,
};
