// An Argo Rollout goes back as by `kubectl argo rollouts abort`. That changes only its status, which no GitOps
// controller puts back.

import { pathOf } from "../../../shared/kubernetes/paths.ts";
import { referenceTo } from "../../../shared/kubernetes/objects.ts";
import { ROLLOUTS } from "../../../shared/kubernetes/resources.ts";
import { responseError } from "../../../shared/kubernetes/response.ts";
import {
  currentRevision,
  fetchRevisions,
  referenceToRevision,
  type PodController,
} from "../../../shared/workloads/pod-controller.ts";
import { Busy, Refusal, type Action, type Method, type RollbackContext } from "./method.ts";
import { fetchController } from "./undo.ts";

export async function prepareAbort(controller: PodController, context: RollbackContext): Promise<Action> {
  const { namespace, name, object, status } = controller;
  if (status.abort) throw new Refusal("it has been aborted already");
  const cluster = await context.cluster();
  const revisions = await fetchRevisions(cluster, controller);
  const current = currentRevision(controller, revisions);
  if (!current) throw new Busy("its controller has not seen its latest change");
  const stable = revisions.find(({ hash }) => hash === status.stableRS);
  if (!stable) throw new Refusal("it has no stable revision");
  if (stable === current) throw new Refusal("it has been promoted fully, so an abort would change nothing");

  const to = { identity: stable.identity, revision: String(stable.number) };
  return {
    plan: { from: referenceToRevision(controller, current), to, object: referenceTo(object) },
    async begin() {
      const response = await cluster.request({
        method: "PATCH",
        path: pathOf(cluster.name, ROLLOUTS, { namespace, name, subresource: "status" }),
        headers: { "content-type": "application/merge-patch+json" },
        body: JSON.stringify({
          metadata: { resourceVersion: object.metadata.resourceVersion },
          status: { abort: true },
        }),
      });
      if (response.status >= 300) throw responseError(cluster.name, `patch rollouts/status "${name}"`, response);
    },
  };
}

export const abort: Method = {
  async finish(plan, context) {
    const controller = await fetchController(plan, context);
    return controller?.identity === plan.from.identity && controller.status.abort ? "done" : "not begun";
  },

  /** An aborted Rollout is Degraded until its spec changes, so it is its stable ReplicaSet that is watched. */
  async watch(plan, context) {
    const controller = await fetchController(plan, context);
    if (controller?.identity !== plan.from.identity || !controller.status.abort)
      return { is: "superseded", message: "the Rollout has been changed or retried since" };
    const revisions = await fetchRevisions(await context.cluster(), controller);
    const stable = revisions.find(({ identity }) => identity === plan.to.identity);
    const isBack =
      controller.status.phase === "Degraded" && stable && stable.availableReplicas >= controller.spec.replicas;
    return { is: isBack ? "healthy" : "waiting" };
  },
};
