import { parseDrillWorkload, type ChaosConfig } from "../../shared/config/chaos.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { OWN_NAMESPACE } from "../../shared/config/names.ts";
import { DRILL_TALLIES, WORKLOAD_LISTS } from "../../shared/controller/tallies.ts";
import type { AwsRight, Definition, KubernetesRight } from "../../shared/engine/definition.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { drillKind } from "../../shared/kinds/drill/kind.ts";
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  CLUSTER_ANALYSIS_TEMPLATES,
  JOBS,
  LEASES,
  NODES,
  POD_DISRUPTION_BUDGETS,
  PODS,
  ROLLOUTS,
} from "../../shared/kubernetes/resources.ts";
import { FLEET } from "./records.ts";
import * as types from "./resources.ts";
import { clusterTag, LEASE_NAME, splitName } from "./resources.ts";

export const chaosDefinition: Definition = {
  name: "chaos",
  timeoutSeconds: 60,
  memoryMb: 512,
  reconciles: drillKind,
  enabled: (cluster) => cluster.chaos !== undefined,
  starts: [analysisRunKind],
  records: { write: [FLEET, DRILL_TALLIES, WORKLOAD_LISTS] },
  kubernetes: kubernetesRights,
  clusterAws: awsRights,
};

/** A node's pods are of every namespace, whichever ones the configuration names. */
const namespaces = ["*"];

/** While `dryRun` is on, the function gets no permission to change anything. */
function kubernetesRights({ chaos }: ClusterConfig): KubernetesRight[] {
  if (!chaos) return [];
  const rights: KubernetesRight[] = [
    { resource: LEASES, verbs: ["get", "patch"], names: [LEASE_NAME], namespaces: [OWN_NAMESPACE] },
    { resource: LEASES, verbs: ["create"], namespaces: [OWN_NAMESPACE] },
    { resource: NODES, verbs: ["get", "list"], namespaces },
    { resource: PODS, verbs: ["list"], namespaces },
    { resource: POD_DISRUPTION_BUDGETS, verbs: ["list"], namespaces },
    { resource: types.PERSISTENT_VOLUMES, verbs: ["list"], namespaces },
    { resource: types.DAEMON_SETS, verbs: ["get"], namespaces },
    { resource: types.REPLICA_SETS, verbs: ["get"], namespaces },
    { resource: types.STATEFUL_SETS, verbs: ["get"], namespaces },
    { resource: JOBS, verbs: ["get"], namespaces },
    { resource: ANALYSIS_RUNS, verbs: ["list"], namespaces },
    { resource: ROLLOUTS, verbs: ["list"], namespaces },
    ...faultRights(chaos),
    ...guardRights(chaos),
    ...poolRights(chaos),
  ];
  if (!chaos.dryRun) return rights;
  return rights
    .map((right) => ({ ...right, verbs: right.verbs.filter((verb) => verb === "get" || verb === "list") }))
    .filter(({ verbs }) => verbs.length > 0);
}

/** Whether any group may cordon a node. A Deckhouse NodeGroup can opt in without being listed. */
export function takesNodes({ deckhouse, groups }: ChaosConfig): boolean {
  return deckhouse || groups.some(({ pods }) => pods === undefined);
}

/** Each fault brings only its own permissions. Only `terminate` deletes a pod, and so passes over its budget. */
function faultRights(chaos: ChaosConfig): KubernetesRight[] {
  const anywhere = takesNodes(chaos) ? namespaces : [];
  const homes = chaos.groups.flatMap(({ pods }) => (pods === undefined ? [] : parseDrillWorkload(pods).namespace));
  const terminates = chaos.groups.some(({ fault }) => fault === "terminate");
  return [
    { resource: NODES, verbs: ["patch"], namespaces: anywhere },
    { resource: PODS, subresource: "eviction", verbs: ["create"], namespaces: takesNodes(chaos) ? namespaces : homes },
    { resource: PODS, verbs: ["delete"], namespaces: terminates ? namespaces : [] },
  ];
}

function guardRights({ guard, groups }: ChaosConfig): KubernetesRight[] {
  const homes = [...guard, ...groups.flatMap((group) => group.guard)].map(
    (entry) => splitName(typeof entry === "string" ? entry : entry.template).namespace,
  );
  if (homes.length === 0) return [];
  // Not by name, since a template may include others.
  return [
    { resource: ANALYSIS_TEMPLATES, verbs: ["get"], namespaces: homes },
    { resource: CLUSTER_ANALYSIS_TEMPLATES, verbs: ["get"], namespaces },
  ];
}

function poolRights({ deckhouse, groups }: ChaosConfig): KubernetesRight[] {
  // A Role in Deckhouse's namespace could not be applied to a cluster that lacks it.
  const forDeckhouse: KubernetesRight[] = [
    { resource: types.NODE_GROUPS, verbs: ["get", "list"], namespaces },
    { resource: types.DECKHOUSE_MACHINES, verbs: ["get", "list", "patch", "delete"], namespaces },
  ];
  const forGroups = groups.flatMap(({ karpenter, clusterApi, managementCluster }): KubernetesRight[] => {
    if (karpenter !== undefined) {
      return [
        { resource: types.NODE_POOLS, verbs: ["get"], names: [karpenter], namespaces },
        { resource: types.NODE_CLAIMS, verbs: ["list", "delete"], namespaces },
      ];
    }
    if (clusterApi === undefined) return [];
    const { namespace, name } = splitName(clusterApi);
    const place = { cluster: managementCluster, namespaces: [namespace] };
    return [
      { resource: types.MACHINE_DEPLOYMENTS, verbs: ["get"], names: [name], ...place },
      { resource: types.CAPI_CLUSTERS, verbs: ["get"], ...place },
      { resource: types.CAPI_MACHINES, verbs: ["list", "delete"], ...place },
      { resource: types.MACHINE_DRAIN_RULES, verbs: ["list"], ...place },
    ];
  });
  return [...(deckhouse ? forDeckhouse : []), ...forGroups];
}

function awsRights({ chaos, eks }: ClusterConfig): AwsRight[] {
  const managed = chaos?.groups.flatMap((group) => group.eks ?? []) ?? [];
  const selfManaged = chaos?.groups.flatMap((group) => group.autoScalingGroup ?? []) ?? [];
  if (!chaos || !eks || managed.length + selfManaged.length === 0) return [];

  const terminate = (pool: "eks" | "autoScalingGroup", names: readonly string[]): AwsRight => {
    const { key, value } = clusterTag(pool, eks.name);
    return {
      actions: ["autoscaling:TerminateInstanceInAutoScalingGroup"],
      resources: names.map((name) => arn("autoscaling", `autoScalingGroup:*:autoScalingGroupName/${name}`)),
      conditions: { StringEquals: { [`aws:ResourceTag/${key}`]: value } },
      wildcardReason: "An Auto Scaling group's ARN holds a generated id. The tag limits the right to this cluster.",
    };
  };
  const rights: AwsRight[] = [
    {
      actions: ["autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeInstanceRefreshes"],
      resources: ["*"],
      wildcardReason: "Auto Scaling's Describe actions take no resource.",
    },
    {
      actions: ["eks:DescribeNodegroup"],
      resources: managed.map((name) => arn("eks", `nodegroup/${eks.name}/${name}/*`)),
      wildcardReason: "A node group's ARN ends in a generated id.",
    },
    // EKS names a managed group's Auto Scaling group itself.
    ...(chaos.dryRun
      ? []
      : [terminate("eks", managed.length > 0 ? ["*"] : []), terminate("autoScalingGroup", selfManaged)]),
  ];
  return rights.filter(({ resources }) => resources.length > 0);
}

function arn(service: string, resource: string): string {
  return `arn:\${partition}:${service}:\${region}:\${account}:${resource}`;
}
