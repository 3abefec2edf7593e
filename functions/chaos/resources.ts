import type { Resource } from "../../shared/kubernetes/cluster.ts";
import { PREFIX } from "../../shared/config/names.ts";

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

/** The name of the Lease in our own namespace. Every installation and every laptop shares it. */
export const LEASE_NAME = "chaos";

/** On a Node, written together with our cordon. Its value is the lock's holder. */
export const VICTIM = `${PREFIX}chaos-victim`;
/** Deckhouse writes this as an annotation and reads it as a label, so we read and write both. */
export const DECKHOUSE_VICTIM = "node.deckhouse.io/chaos-monkey-victim";
export const DECKHOUSE_NAMESPACE = "d8-cloud-instance-manager";
/**
 * Every clean-up writes this annotation. That changes the object's version, so a stalled step's write then conflicts.
 */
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
