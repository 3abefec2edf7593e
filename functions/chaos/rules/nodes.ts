import * as z from "zod";
import type { KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { VICTIM } from "../names.ts";

export const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
const PROTECTING_ANNOTATIONS = [DO_NOT_DISRUPT, "cluster-autoscaler.kubernetes.io/scale-down-disabled"];
const CONTROL_PLANE_LABELS = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
const LEAVING_TAINTS = ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"];

/** The little of a Node that the checks read. A large cluster's Nodes would not fit in memory whole. */
export interface Node {
  readonly name: string;
  readonly uid: string;
  /** Its label, which need not be its name. */
  readonly hostname?: string;
  readonly providerId?: string;
  readonly ready: boolean;
  readonly cordoned: boolean;
  /** Being deleted, or about to be by an autoscaler. */
  readonly leaving: boolean;
  /** The drill that cordoned it. */
  readonly takenBy?: string;
  /** Why it must never be a victim, as in "is a control-plane node". */
  readonly protection?: string;
}

export const conditionsSchema = z.array(z.object({ type: z.string(), status: z.string() })).nullish();

export function isTrue(conditions: z.output<typeof conditionsSchema>, type: string): boolean {
  return conditions?.some((condition) => condition.type === type && condition.status === "True") ?? false;
}

const nodeSchema = z.object({
  spec: z
    .object({
      providerID: z.string().optional(),
      unschedulable: z.boolean().nullish(),
      taints: z.array(z.object({ key: z.string() })).nullish(),
    })
    .optional(),
  status: z.object({ conditions: conditionsSchema }).optional(),
});

export function nodeOf(object: KubernetesObject): Node {
  const { name, uid, labels = {}, annotations = {}, deletionTimestamp } = object.metadata;
  const { spec, status } = nodeSchema.parse(object);
  const mark = PROTECTING_ANNOTATIONS.find((key) => annotations[key] === "true");
  const isControlPlane = CONTROL_PLANE_LABELS.some((key) => key in labels);
  return {
    name,
    uid,
    hostname: labels["kubernetes.io/hostname"],
    providerId: spec?.providerID,
    ready: isTrue(status?.conditions, "Ready"),
    cordoned: spec?.unschedulable === true,
    leaving: deletionTimestamp !== undefined || (spec?.taints ?? []).some(({ key }) => LEAVING_TAINTS.includes(key)),
    takenBy: annotations[VICTIM],
    protection: isControlPlane ? "is a control-plane node" : mark && `is marked ${mark}`,
  };
}

/** Why a node does not count as a healthy member of its group. The cordon of the drill `holder` is no fault. */
export function faultOf(node: Node, holder?: string): string | undefined {
  if (node.leaving) return `node ${node.name} is being removed`;
  if (!node.ready) return `node ${node.name} is not Ready`;
  const ours = holder !== undefined && node.takenBy === holder;
  return node.cordoned && !ours ? `node ${node.name} is cordoned` : undefined;
}
