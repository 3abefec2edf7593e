import type { ClusterConfig, Config } from "../../shared/config/config.ts";
import { namespacesOf } from "../../shared/config/lookup.ts";
import { STORE_ID } from "../../shared/controller/claim.ts";
import { egressAwsRights, egressKubernetesRights } from "../../shared/egress/rights.ts";
import type { Definition, KubernetesRight, Watch } from "../../shared/engine/definition.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { instanceLabels } from "../../shared/kinds/analysis-run/spec.ts";
import {
  ANALYSIS_RUNS,
  EVENTS,
  EXPERIMENTS,
  JOBS,
  PODS,
  ROLLOUTS,
  SECRETS,
} from "../../shared/kubernetes/resources.ts";

export const analysisDefinition: Definition = {
  name: "analysis",
  timeoutSeconds: 120,
  memoryMb: 512,
  slowQueue: true,
  reconciles: analysisRunKind,
  enabled: (cluster) => cluster.analysis !== undefined,
  findsRunsByName: true,
  records: { write: [STORE_ID] },
  kubernetes: kubernetesRights,
  watches: (cluster, config) => [labelledAnalysisRuns(cluster, config)],
  aws: egressAwsRights,
};

function kubernetesRights(cluster: ClusterConfig): KubernetesRight[] {
  const namespaces = namespacesOf(cluster);
  const { credentialsNamespace, jobs = true } = cluster.analysis ?? {};
  const forJobs: KubernetesRight[] = [
    { resource: JOBS, verbs: ["get", "list", "create", "delete"], namespaces },
    { resource: PODS, verbs: ["list"], namespaces },
    { resource: PODS, subresource: "log", verbs: ["get"], namespaces },
    { resource: EVENTS, verbs: ["list"], namespaces },
  ];
  return [
    { resource: ANALYSIS_RUNS, verbs: ["get", "list", "watch", "patch", "delete"], namespaces },
    { resource: ROLLOUTS, verbs: ["get", "list", "patch"], namespaces },
    { resource: EXPERIMENTS, verbs: ["get", "patch"], namespaces },
    { resource: EVENTS, verbs: ["create"], namespaces },
    {
      resource: SECRETS,
      verbs: ["get"],
      namespaces: [...namespaces, ...(credentialsNamespace ? [credentialsNamespace] : [])],
    },
    ...(jobs ? forJobs : []),
    ...egressKubernetesRights(cluster),
  ];
}

/** The AnalysisRun objects that one installation looks after in a cluster. */
export function labelledAnalysisRuns(cluster: ClusterConfig, config: Config): Watch {
  return {
    resource: ANALYSIS_RUNS,
    namespaces: namespacesOf(cluster),
    labels: instanceLabels(config),
    claimed: true,
    resynced: true,
  };
}
