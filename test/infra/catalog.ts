import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ClusterConfig } from "../../shared/config/config.ts";
import type { Definition } from "../../shared/engine/definition.ts";
import type { Kind, KindName } from "../../shared/kinds/kind.ts";
import { scratchFolder } from "../lab/folders.ts";

// One function of each shape that a definition can take, so that these tests do not change with the product's own.

function kind(name: string, clusterOptional = false): Kind {
  return {
    apiVersion: "test/v1",
    name: name as KindName,
    scope: "namespace",
    clusterOptional,
    pending: { phase: "Pending" },
  };
}

const CHECK = kind("Check", true);
const DRILL = kind("Drill");
const WIDGETS = { apiVersion: "test/v1", kind: "Widget", plural: "widgets", namespaced: true };
const SIZES = { name: "size" };
const size = { timeoutSeconds: 60, memoryMb: 256 };

const hasAnalysis = (cluster: ClusterConfig) => cluster.analysis !== undefined;
/** Stands for a capability's key, which only the product's schema can add. */
const hasDrills = (cluster: ClusterConfig) => cluster.namespaces?.includes("drills") === true;

export const DEFINITIONS: Definition[] = [
  {
    ...size,
    name: "checker",
    reconciles: CHECK,
    enabled: hasAnalysis,
    kubernetes: () => [{ resource: WIDGETS, verbs: ["get"], namespaces: ["shop"] }],
    watches: () => [{ resource: WIDGETS, namespaces: ["shop"] }],
  },
  {
    ...size,
    name: "driller",
    reconciles: DRILL,
    enabled: hasDrills,
    starts: [CHECK],
    records: { write: [SIZES] },
    kubernetes: () => [
      { resource: WIDGETS, verbs: ["delete"], namespaces: ["*"] },
      { resource: WIDGETS, verbs: ["get"], namespaces: ["*"], cluster: "hub" },
    ],
    clusterAws: () => [
      {
        actions: ["autoscaling:TerminateInstanceInAutoScalingGroup"],
        resources: ["arn:${partition}:autoscaling:${region}:${account}:autoScalingGroup:*"],
        conditions: { StringEquals: { "aws:ResourceTag/drills": "yes" } },
        wildcardReason: "The groups are limited by tag.",
      },
    ],
  },
  {
    ...size,
    name: "feed",
    enabled: hasAnalysis,
    publishes: ["podless.cluster"],
    routes: [{ method: "POST", path: "/hooks/{cluster}/{token}/changes", access: "token" }],
  },
  {
    ...size,
    name: "sizer",
    enabled: hasDrills,
    records: { read: [SIZES] },
    routes: [{ method: "POST", path: "/hooks/{cluster}/{token}/pods", access: "token" }],
  },
  {
    ...size,
    name: "api",
    enabled: () => false,
    readsHookKey: true,
    starts: [CHECK, DRILL],
    routes: [
      { method: "GET", path: "/v1/runs", access: "iam" },
      { method: "POST", path: "/v1/runs/{cluster}/{namespace}/{kind}", access: "iam" },
      { method: "GET", path: "/healthz", access: "open" },
    ],
  },
];

export function standInCatalog(definitions = DEFINITIONS) {
  const bundles = scratchFolder();
  for (const { name } of definitions) {
    mkdirSync(join(bundles, name));
    writeFileSync(join(bundles, name, "handler.mjs"), `export const handler = () => "${name}";`);
  }
  return { definitions, bundles };
}

/** Every function is on in `prod`, and one also reads from `hub`. */
export const EVERYTHING = {
  clusters: {
    prod: { eks: { name: "prod-eks" }, namespaces: ["shop", "drills"], analysis: {} },
    hub: { kubeconfig: { secret: "hub-kubeconfig" }, namespaces: ["shop"] },
  },
};
