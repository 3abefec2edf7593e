import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition, Route } from "../../shared/engine/definition.ts";
import { namespaced } from "../../shared/kubernetes/resources.ts";
import { CLUSTER_FACTS, NAMESPACE_CONSTRAINTS, RECOMMENDATIONS } from "../../shared/right-sizing/records.ts";

export const PODS_ROUTE: Route = { method: "POST", path: "/hooks/{cluster}/{token}/pods", access: "token" };

export const BUILDS = namespaced("build.openshift.io/v1", "Build", "builds");

/** It can write nothing, in the table or in a cluster. */
export const admissionDefinition: Definition = {
  name: "admission",
  timeoutSeconds: 10,
  // Lambda gives CPU by memory, and a pod waits for this function's cold start.
  memoryMb: 1024,
  routes: [PODS_ROUTE],
  enabled: (cluster) => cluster.podScaler !== undefined,
  records: { read: [RECOMMENDATIONS, NAMESPACE_CONSTRAINTS, CLUSTER_FACTS] },
  kubernetes: (cluster) =>
    cluster.podScaler?.profile === "ci"
      ? [{ resource: BUILDS, verbs: ["get"], namespaces: namespacesOf(cluster) }]
      : [],
};
