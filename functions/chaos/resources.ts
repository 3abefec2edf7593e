import type { Resource } from "../../shared/cluster/cluster.ts";

function resource(apiVersion: string, kind: string, namespaced: boolean): Resource {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced };
}

export const PERSISTENT_VOLUMES = resource("v1", "PersistentVolume", false);
export const DAEMON_SETS = resource("apps/v1", "DaemonSet", true);
export const REPLICA_SETS = resource("apps/v1", "ReplicaSet", true);
export const STATEFUL_SETS = resource("apps/v1", "StatefulSet", true);

export const NODE_GROUPS = resource("deckhouse.io/v1", "NodeGroup", false);
export const DECKHOUSE_MACHINES = resource("machine.sapcloud.io/v1alpha1", "Machine", true);

export const NODE_POOLS = resource("karpenter.sh/v1", "NodePool", false);
export const NODE_CLAIMS = resource("karpenter.sh/v1", "NodeClaim", false);

export const CAPI_CLUSTERS = resource("cluster.x-k8s.io/v1beta2", "Cluster", true);
export const CAPI_MACHINES = resource("cluster.x-k8s.io/v1beta2", "Machine", true);
export const MACHINE_DEPLOYMENTS = resource("cluster.x-k8s.io/v1beta2", "MachineDeployment", true);
