import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from "../../shared/cluster/resources.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition, KubernetesRight } from "../../shared/definition.ts";
import { verificationKind } from "../../shared/kinds/verification/kind.ts";
import { KIND_OF_STEP } from "../../shared/kinds/verification/plan.ts";
import { LATEST } from "./triggers/latest.ts";
import { sourceRights, sourceWatches } from "./triggers/sources.ts";

const CHILDREN = Object.values(KIND_OF_STEP);

export const verificationDefinition: Definition = {
  name: "verification",
  timeoutSeconds: 60,
  memoryMb: 512,
  reconciles: verificationKind,
  enabled: (cluster) => CHILDREN.some(({ capability }) => capability && cluster[capability] !== undefined),
  starts: CHILDREN,
  records: { write: [LATEST] },
  kubernetes: (cluster) => [...templateRights(cluster), ...sourceRights(cluster)],
  watches: sourceWatches,
};

function templateRights(cluster: ClusterConfig): KubernetesRight[] {
  if (!cluster.analysis) return [];
  return [
    { resource: ANALYSIS_TEMPLATES, verbs: ["get"], namespaces: namespacesOf(cluster) },
    { resource: CLUSTER_ANALYSIS_TEMPLATES, verbs: ["get"], namespaces: ["*"] },
  ];
}
