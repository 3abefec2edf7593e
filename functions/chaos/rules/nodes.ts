import * as z from "zod";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { conditionsSchema, findCondition } from "../../../shared/kubernetes/objects.ts";
import { KEPT, VICTIM } from "../resources.ts";

export const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
/** With the value "true", each keeps an autoscaler from removing the node. */
export const PROTECTING_ANNOTATIONS = [DO_NOT_DISRUPT, "cluster-autoscaler.kubernetes.io/scale-down-disabled"];
export const ZONE_LABEL = "topology.kubernetes.io/zone";
const CONTROL_PLANE_LABELS = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
const LEAVING_TAINTS = ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"];

/** The few fields of a Node that the checks read. A large cluster's whole Nodes would not fit in memory. */
export interface Node {
  readonly name: string;
  readonly uid: string;
  /** Its label, which need not be its name. */
  readonly hostname?: string;
  readonly zone?: string;
  readonly providerId?: string;
  readonly controlPlane: boolean;
  readonly ready: boolean;
  readonly cordoned: boolean;
  /** Being deleted, or about to be by an autoscaler. */
  readonly leaving: boolean;
  /** The drill that cordoned it. */
  readonly takenBy?: string;
  /** Why it must never be a victim, as in "is a control-plane node". */
  readonly protection?: string;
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
  const isKeptByDrill = KEPT in annotations && VICTIM in annotations;
  const mark = isKeptByDrill ? undefined : PROTECTING_ANNOTATIONS.find((key) => annotations[key] === "true");
  const isControlPlane = CONTROL_PLANE_LABELS.some((key) => key in labels);
  return {
    name,
    uid,
    hostname: labels["kubernetes.io/hostname"],
    zone: labels[ZONE_LABEL],
    providerId: spec?.providerID,
    controlPlane: isControlPlane,
    ready: findCondition(status?.conditions, "Ready") !== undefined,
    cordoned: spec?.unschedulable === true,
    leaving: deletionTimestamp !== undefined || (spec?.taints ?? []).some(({ key }) => LEAVING_TAINTS.includes(key)),
    takenBy: annotations[VICTIM],
    protection: isControlPlane ? "is a control-plane node" : mark && `is marked ${mark}`,
  };
}

/** Returns why a node is not a healthy member of its group. The cordon of the drill `holder` does not count. */
export function nodeProblem(node: Node, holder?: string): string | undefined {
  if (node.leaving) return `node ${node.name} is being removed`;
  if (!node.ready) return `node ${node.name} is not Ready`;
  const ours = holder !== undefined && node.takenBy === holder;
  return node.cordoned && !ours ? `node ${node.name} is cordoned` : undefined;
}

const keys = z.record(z.string(), z.unknown()).default({});

const writersSchema = z.object({
  managedFields: z
    .array(
      z.object({
        fieldsV1: z
          .object({ "f:spec": keys, "f:metadata": z.object({ "f:annotations": keys }).prefault({}) })
          .prefault({}),
      }),
    )
    .default([]),
});

/**
 * Our annotation stays when a person uncordons the node. If they then cordon it again, only the field manager shows
 * whose cordon it is.
 */
export function hasCordonOf(object: KubernetesObject, holder: string): boolean {
  const { cordoned, takenBy } = nodeOf(object);
  const isAnothers = writersSchema
    .parse(object.metadata)
    .managedFields.some(
      ({ fieldsV1 }) =>
        "f:unschedulable" in fieldsV1["f:spec"] && !(`f:${VICTIM}` in fieldsV1["f:metadata"]["f:annotations"]),
    );
  return cordoned && takenBy === holder && !isAnothers;
}
