// A Deployment, a StatefulSet or a DaemonSet goes back as by `kubectl rollout undo`.

import type { RollbackPlan } from "../../../shared/kinds/rollback/status.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { workloadHealthKind } from "../../../shared/kinds/workload-health/kind.ts";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import { conditionsSchema, findCondition, referenceTo } from "../../../shared/kubernetes/objects.ts";
import { replacementPatch } from "../../../shared/kubernetes/patch.ts";
import { PODS } from "../../../shared/kubernetes/resources.ts";
import { isPodController, POD_CONTROLLERS, workloadText } from "../../../shared/kubernetes/workloads.ts";
import { isObject } from "../../../shared/base/json.ts";
import { fetchLive, ROLLBACK_ANNOTATION } from "../../../shared/workloads/live.ts";
import {
  currentRevision,
  fetchRevisions,
  HASH_LABELS,
  imagesOf,
  podSelector,
  referenceToRevision,
  type PodController,
  type TemplateRevision,
} from "../../../shared/workloads/pod-controller.ts";
import { fetchVerdicts } from "../../../shared/workloads/verdicts.ts";
import { fetchKustomization, revertThrough } from "../flux.ts";
import { chooseTarget, noTarget } from "../rules/target.ts";
import {
  Busy,
  IN_TURN,
  Refusal,
  RESTORED_ANNOTATION,
  type Action,
  type Method,
  type RollbackContext,
} from "./method.ts";

/** kubectl takes a Deployment's other annotations from the ReplicaSet too, such as the cause of the change. */
const KEPT_ANNOTATION =
  /^(deployment\.kubernetes\.io\/|kubectl\.kubernetes\.io\/last-applied-configuration$|podless\.dev\/)/;

export async function prepareUndo(controller: PodController, context: RollbackContext): Promise<Action> {
  const { type, object, spec, identity } = controller;
  if (object.metadata.annotations?.[RESTORED_ANNOTATION] === identity) throw new Refusal(IN_TURN);
  if (spec.paused) throw new Refusal("it is paused");
  const cluster = await context.cluster();
  const revisions = await fetchRevisions(cluster, controller);
  const current = currentRevision(controller, revisions);
  if (!current) throw new Busy("its controller has not seen its latest change");

  const earlier = revisions
    .filter((each) => each !== current)
    .map((each) => ({ ...each, serving: each.availableReplicas > 0 }));
  const target = chooseTarget(
    current,
    earlier,
    await fetchVerdicts(context.records, keyOf(context.run.id).cluster, controller),
  );
  if (!target) throw new Refusal(noTarget(earlier));

  const kustomization = await fetchKustomization(object, context);
  const images = { images: imagesOf(current.template), goodImages: imagesOf(target.template) };
  const plan: RollbackPlan = {
    from: referenceToRevision(controller, current),
    to: { identity: target.identity, revision: String(target.number) },
    object: referenceTo(object),
    revert: kustomization && { ...revertThrough(kustomization), ...images },
  };
  return {
    plan,
    undoneBy: kustomization?.applies ? `${kustomization.title} would apply it again. Revert it in Git` : undefined,
    async begin() {
      const marks = { [ROLLBACK_ANNOTATION]: context.run.id, [RESTORED_ANNOTATION]: target.identity };
      const annotations = { ...(type === "deployment" && annotationsPatch(controller, target)), ...marks };
      await cluster.patch(POD_CONTROLLERS[type], controller, {
        metadata: { resourceVersion: object.metadata.resourceVersion, annotations },
        spec: { template: replacementPatch(spec.template, target.template) },
      });
    },
  };
}

function annotationsPatch({ object }: PodController, { annotations }: TemplateRevision): Record<string, string | null> {
  const keys = Object.keys({ ...object.metadata.annotations, ...annotations }).filter(
    (key) => !KEPT_ANNOTATION.test(key),
  );
  return Object.fromEntries(keys.map((key) => [key, annotations[key] ?? null]));
}

export const undo: Method = {
  async finish(plan, context) {
    const controller = await fetchController(plan, context);
    if (controller?.object.metadata.annotations?.[ROLLBACK_ANNOTATION] !== context.run.id) return "not begun";
    if (controller.identity !== plan.to.identity) return "done";
    return deleteStuckPods(await context.cluster(), controller);
  },

  watch: ({ from, to }) => ({
    is: "delegated",
    kind: workloadHealthKind,
    namespace: from.namespace,
    spec: { workload: workloadText(from), identity: to.identity },
  }),
};

export async function fetchController(
  { from }: RollbackPlan,
  context: RollbackContext,
): Promise<PodController | undefined> {
  const live = isPodController(from.type) ? await fetchLive({ ...from, type: from.type }, context) : undefined;
  return live?.is === "workload" ? live.controller : undefined;
}

/**
 * A StatefulSet waits for a pod of the bad revision to become Ready before it replaces it, which it never will.
 * Kubernetes' manual says to delete those by hand, once the controller has the restored template.
 */
export async function deleteStuckPods(cluster: Cluster, controller: PodController): Promise<"waiting" | "done"> {
  const { type, namespace, object, status, observed } = controller;
  if (type !== "statefulset" || controller.spec.updateStrategy.type === "OnDelete") return "done";
  if (!observed) return "waiting";
  const labelSelector = `${podSelector(controller)},${HASH_LABELS[type]}!=${status.updateRevision}`;
  for await (const pod of cluster.list(PODS, { namespace, labelSelector })) {
    const { ownerReferences = [], uid } = pod.metadata;
    const conditions = conditionsSchema.parse(isObject(pod.status) ? pod.status.conditions : undefined);
    if (findCondition(conditions, "Ready") || !ownerReferences.some((owner) => owner.uid === object.metadata.uid))
      continue;
    // A pod that was listed late may be one of a newer rollout.
    const now = await cluster.get(POD_CONTROLLERS[type], controller);
    if (now?.metadata.generation !== object.metadata.generation) return "waiting";
    await cluster.delete(PODS, pod.metadata, { uid });
  }
  return "done";
}
