import { PREFIX } from "../../shared/config/names.ts";
import { clusterWide, namespaced } from "../../shared/kubernetes/resources.ts";

export const PERSISTENT_VOLUMES = clusterWide("v1", "PersistentVolume", "persistentvolumes");
export const DAEMON_SETS = namespaced("apps/v1", "DaemonSet", "daemonsets");
export const REPLICA_SETS = namespaced("apps/v1", "ReplicaSet", "replicasets");
export const STATEFUL_SETS = namespaced("apps/v1", "StatefulSet", "statefulsets");

export const NODE_GROUPS = clusterWide("deckhouse.io/v1", "NodeGroup", "nodegroups");
export const DECKHOUSE_MACHINES = namespaced("machine.sapcloud.io/v1alpha1", "Machine", "machines");

export const NODE_POOLS = clusterWide("karpenter.sh/v1", "NodePool", "nodepools");
export const NODE_CLAIMS = clusterWide("karpenter.sh/v1", "NodeClaim", "nodeclaims");

export const CAPI_CLUSTERS = namespaced("cluster.x-k8s.io/v1beta2", "Cluster", "clusters");
export const CAPI_MACHINES = namespaced("cluster.x-k8s.io/v1beta2", "Machine", "machines");
export const MACHINE_DEPLOYMENTS = namespaced("cluster.x-k8s.io/v1beta2", "MachineDeployment", "machinedeployments");
export const MACHINE_DRAIN_RULES = namespaced("cluster.x-k8s.io/v1beta2", "MachineDrainRule", "machinedrainrules");

/** The name of the Lease in our own namespace. Every installation and every laptop shares it. */
export const LEASE_NAME = "chaos";

/** On a Node, written together with our cordon. Its value is the lock's holder. */
export const VICTIM = `${PREFIX}chaos-victim`;
/** On a Node of a drained zone. It says that the annotations which keep the autoscalers off it are ours. */
export const KEPT = `${PREFIX}chaos-kept`;
/** Deckhouse writes this as an annotation and reads it as a label, so we read and write both. */
export const DECKHOUSE_VICTIM = "node.deckhouse.io/chaos-monkey-victim";
export const DECKHOUSE_NAMESPACE = "d8-cloud-instance-manager";
/** Every clean-up writes this annotation, which changes the object so that a stalled step's write conflicts. */
export const LAST_DRILL = `${PREFIX}last-drill`;

/** Both halves of a "namespace/name" that the configuration's schema has checked. */
export function splitName(qualified: string): { namespace: string; name: string } {
  const [namespace = "", name = ""] = qualified.split("/");
  return { namespace, name };
}

/** The tag that ties an Auto Scaling group to an EKS cluster. The IAM permission to terminate is conditional on it. */
export function clusterTag(pool: "eks" | "autoScalingGroup", eksName: string): { key: string; value: string } {
  return pool === "eks"
    ? { key: "eks:cluster-name", value: eksName }
    : { key: `kubernetes.io/cluster/${eksName}`, value: "owned" };
}
