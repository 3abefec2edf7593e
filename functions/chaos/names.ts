import { PREFIX } from "../../shared/config/names.ts";

/** In our own namespace. Every installation and every laptop uses this one. */
export const LEASE_NAME = "chaos";

/** On a Node, written together with our cordon. Its value is the lock's holder. */
export const VICTIM = `${PREFIX}chaos-victim`;
/** Deckhouse writes this as an annotation and reads it as a label, so we read and write both. */
export const DECKHOUSE_VICTIM = "node.deckhouse.io/chaos-monkey-victim";
export const DECKHOUSE_NAMESPACE = "d8-cloud-instance-manager";
/** Written by every clean-up. That changes the object, so a stalled step's conditional write cannot land after it. */
export const LAST_DRILL = `${PREFIX}last-drill`;

/** Both halves of a "namespace/name" that the configuration's schema has checked. */
export function splitName(qualified: string): { namespace: string; name: string } {
  const [namespace = "", name = ""] = qualified.split("/");
  return { namespace, name };
}

/** The tag by which an Auto Scaling group belongs to an EKS cluster. The right to terminate depends on it. */
export function clusterTag(pool: "eks" | "autoScalingGroup", eksName: string): { key: string; value: string } {
  return pool === "eks"
    ? { key: "eks:cluster-name", value: eksName }
    : { key: `kubernetes.io/cluster/${eksName}`, value: "owned" };
}
