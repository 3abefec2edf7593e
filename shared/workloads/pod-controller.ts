// Deployments, StatefulSets, DaemonSets and Argo Rollouts, read as one thing: a pod template with a history.

import * as z from "zod";
import { digest } from "../base/digest.ts";
import { isObject } from "../base/json.ts";
import { listOf, parse } from "../base/validation.ts";
import { section, text } from "../kargo/fields.ts";
import type { Replicas, RevisionReference } from "../kinds/workload-health/status.ts";
import type { Cluster, KubernetesObject } from "../kubernetes/cluster.ts";
import { CONTROLLER_REVISIONS, REPLICA_SETS } from "../kubernetes/resources.ts";
import {
  selectorSchema,
  selectorText,
  type PodControllerType,
  type WorkloadReference,
} from "../kubernetes/workloads.ts";

/** The label that ties a pod to a revision of its controller. */
export const HASH_LABELS: Readonly<Record<PodControllerType, string>> = {
  deployment: "pod-template-hash",
  statefulset: "controller-revision-hash",
  daemonset: "controller-revision-hash",
  rollout: "rollouts-pod-template-hash",
};

const DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision";
const ROLLOUT_REVISION = "rollout.argoproj.io/revision";

const count = z.number().default(0);

const controllerSchema = z.object({
  spec: section({
    replicas: z.number().default(1),
    paused: z.boolean().default(false),
    selector: selectorSchema.nullish(),
    template: z.record(z.string(), z.unknown()).nullish(),
    updateStrategy: section({ type: text, rollingUpdate: section({ partition: count }) }),
  }),
  status: section({
    // Argo Rollouts writes these two as text.
    observedGeneration: z.coerce.string().default(""),
    workloadObservedGeneration: text,
    conditions: listOf(
      z.object({ type: text, status: text, reason: text, message: text, lastUpdateTime: z.string().nullish() }),
    ),
    replicas: count,
    updatedReplicas: count,
    availableReplicas: count,
    updateRevision: text,
    desiredNumberScheduled: count,
    currentNumberScheduled: count,
    updatedNumberScheduled: count,
    numberAvailable: count,
    phase: text,
    message: text,
    selector: text,
    currentPodHash: text,
    stableRS: text,
    abort: z.boolean().default(false),
  }),
});

export type PodTemplate = Readonly<Record<string, unknown>>;

export interface PodController extends WorkloadReference<PodControllerType>, z.output<typeof controllerSchema> {
  readonly object: KubernetesObject;
  /** That of its pod template, which is right at once, where the revision's number waits for the controller. */
  readonly identity: string;
  /** Whether its controller has seen the current spec, so that the status is about it. */
  readonly observed: boolean;
}

/** Throws `InvalidInput` for a field of the wrong type. */
export function readPodController(type: PodControllerType, object: KubernetesObject): PodController {
  const { spec, status } = parse(controllerSchema, object);
  const { namespace = "", name, uid, generation = 0, annotations = {} } = object.metadata;
  // A Rollout with a `workloadRef` has no template of its own.
  const referenced = spec.template ? undefined : annotations["rollout.argoproj.io/workload-generation"];
  const observed =
    Number(status.observedGeneration) >= generation &&
    (referenced === undefined || referenced === status.workloadObservedGeneration);
  const identity = identityOf(uid, spec.template ?? status.currentPodHash);
  return { type, namespace, name, object, spec, status, identity, observed };
}

/** A text that changes with each rollout, even with one back to an earlier template. It lags until `observed`. */
export function rolloutCounter({ type, object, status }: PodController): string {
  const { annotations = {} } = object.metadata;
  const counters = {
    deployment: annotations[DEPLOYMENT_REVISION],
    statefulset: status.updateRevision,
    daemonset: annotations["deprecated.daemonset.template.generation"],
    rollout: annotations[ROLLOUT_REVISION],
  };
  return counters[type] ?? "";
}

export function replicasOf({ type, spec, status }: PodController): Replicas {
  const [desired, total, updated, available] =
    type === "daemonset"
      ? [
          status.desiredNumberScheduled,
          status.currentNumberScheduled,
          status.updatedNumberScheduled,
          status.numberAvailable,
        ]
      : [spec.replicas, status.replicas, status.updatedReplicas, status.availableReplicas];
  return { desired, updated, available, old: Math.max(0, total - updated) };
}

export function podSelector({ spec, status }: PodController): string {
  return spec.selector ? selectorText(spec.selector) : status.selector;
}

/** A ReplicaSet or a ControllerRevision. */
export interface TemplateRevision {
  readonly name: string;
  readonly number: number;
  readonly identity: string;
  readonly template: PodTemplate;
  /** The value of the hash label on its pods. */
  readonly hash: string;
  /** Only a ReplicaSet counts its pods. */
  readonly availableReplicas: number;
  readonly annotations: Readonly<Record<string, string>>;
}

const template = z.record(z.string(), z.unknown()).default({});
const replicaSetSchema = z.object({ spec: section({ template }), status: section({ availableReplicas: count }) });
const controllerRevisionSchema = z.object({ revision: count, data: section({ spec: section({ template }) }) });

/** The revisions that the controller keeps, newest first. */
export async function fetchRevisions(cluster: Cluster, controller: PodController): Promise<TemplateRevision[]> {
  const { type, namespace, object } = controller;
  const resource = type === "deployment" || type === "rollout" ? REPLICA_SETS : CONTROLLER_REVISIONS;
  const revisions: TemplateRevision[] = [];
  for await (const each of cluster.list(resource, { namespace, labelSelector: podSelector(controller) })) {
    if (!each.metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid)) continue;
    const { name, labels = {}, annotations = {} } = each.metadata;
    const fields = resource === REPLICA_SETS ? readReplicaSet(each, type) : readControllerRevision(each);
    const hash = type === "statefulset" ? name : (labels[HASH_LABELS[type]] ?? "");
    revisions.push({ ...fields, name, hash, annotations, identity: identityOf(object.metadata.uid, fields.template) });
  }
  return revisions.sort((a, b) => b.number - a.number);
}

type RevisionFields = Pick<TemplateRevision, "number" | "template" | "availableReplicas">;

function readReplicaSet(object: KubernetesObject, type: PodControllerType): RevisionFields {
  const { spec, status } = parse(replicaSetSchema, object);
  const metadata = isObject(spec.template.metadata) ? spec.template.metadata : {};
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => key !== HASH_LABELS[type]);
  return {
    number: Number(object.metadata.annotations?.[type === "rollout" ? ROLLOUT_REVISION : DEPLOYMENT_REVISION] ?? 0),
    template: { ...spec.template, metadata: { ...metadata, labels: Object.fromEntries(labels) } },
    availableReplicas: status.availableReplicas,
  };
}

function readControllerRevision(object: KubernetesObject): RevisionFields {
  const { revision, data } = parse(controllerRevisionSchema, object);
  // It is stored as a patch that replaces the template.
  const { $patch: _directive, ...stored } = data.spec.template;
  return { number: revision, template: stored, availableReplicas: 0 };
}

/** The revision of the current template, once the controller has made it. */
export function currentRevision(
  { type, identity, observed, status }: PodController,
  revisions: readonly TemplateRevision[],
): TemplateRevision | undefined {
  if (!observed) return undefined;
  switch (type) {
    case "deployment":
      return revisions.find((each) => each.identity === identity);
    case "statefulset":
      return revisions.find(({ name }) => name === status.updateRevision);
    case "daemonset":
      return revisions[0];
    case "rollout":
      return revisions.find(({ hash }) => hash === status.currentPodHash);
  }
}

export function referenceToRevision(controller: PodController, current?: TemplateRevision): RevisionReference {
  const { type, namespace, name, identity } = controller;
  return { type, namespace, name, identity, revision: current && String(current.number) };
}

const containers = listOf(z.object({ name: text, image: text }));
const templateContainers = z.object({ spec: section({ containers, initContainers: containers }) });

/** The containers of a pod or a template, with the init containers last. */
export function containersOf(podOrTemplate: unknown): { name: string; image: string }[] {
  const spec = templateContainers.safeParse(podOrTemplate).data?.spec;
  return spec ? [...spec.containers, ...spec.initContainers] : [];
}

export function imagesOf(podOrTemplate: unknown): string[] {
  return [...new Set(containersOf(podOrTemplate).map(({ image }) => image))];
}

/** The order of keys is ignored, and so are nulls, which some versions of Kubernetes write and others leave out. */
export function identityOf(uid: string, content: unknown): string {
  const canonical = JSON.stringify(content, (_key, value: unknown) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : (value ?? undefined),
  );
  return digest([uid, canonical], 20);
}
