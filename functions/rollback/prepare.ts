// Works out from the cluster, afresh each time, whether and how the judged revision can be undone.

import type { RevisionReference } from "../../shared/kinds/workload-health/status.ts";
import { titleOf } from "../../shared/kubernetes/workloads.ts";
import {
  fetchLive,
  fetchManager,
  isSameRevision,
  managedResource,
  type LiveApplication,
  type LiveRelease,
} from "../../shared/workloads/live.ts";
import type { PodController } from "../../shared/workloads/pod-controller.ts";
import { prepareAbort } from "./methods/abort.ts";
import { prepareSync } from "./methods/application.ts";
import { prepareHelm } from "./methods/helm.ts";
import { Refusal, type Action, type RollbackContext } from "./methods/method.ts";
import { prepareUndo } from "./methods/undo.ts";
import { helmManagerOf, isEditedSince } from "./rules/field-managers.ts";

/** Throws `Refusal`, or a permanent error for what may not be read. */
export async function prepare(context: RollbackContext): Promise<Action> {
  const { target, judged } = context.run.spec;
  const live = await fetchLive(target, context);
  if (!live) throw new Refusal("it no longer exists");
  checkStillLive(live.reference, judged.own);
  switch (live.is) {
    case "release":
      return prepareHelm(live, context);
    case "app":
      return prepareSync(live, context);
    case "workload":
      return prepareWorkload(live.controller, context);
  }
}

/** A workload goes back through whatever deployed the bad revision, or that would not know of it. */
async function prepareWorkload(controller: PodController, context: RollbackContext): Promise<Action> {
  if (controller.type === "rollout") return prepareAbort(controller, context);
  const operator = controller.object.metadata.ownerReferences?.find((owner) => owner.controller);
  if (operator)
    throw new Refusal(`the controller of ${operator.kind} ${operator.name} owns it, and would change it back`);
  const manager = await fetchManager(controller, context);
  if (!manager || isEditedByHand(controller, manager)) return prepareUndo(controller, context);

  checkStillLive(manager.reference, context.run.spec.judged.manager);
  if (manager.is === "release") return prepareHelm(manager, context, controller);
  // Otherwise a tenant who can break one workload could roll back another team's.
  const beyond = manager.application.status.resources.find(
    ({ kind, namespace, name }) => (kind === "Namespace" ? name : namespace) !== controller.namespace,
  );
  if (beyond && !context.local) {
    throw new Refusal(
      `its Application also deploys ${beyond.kind} ${beyond.name}, outside its namespace. To roll all of that back, name app/${manager.reference.name}`,
    );
  }
  return prepareSync(manager, context);
}

function isEditedByHand(controller: PodController, manager: LiveRelease | LiveApplication): boolean {
  const { object } = controller;
  if (manager.is === "release") return isEditedSince(object, helmManagerOf(object));
  return (
    managedResource(manager.application, controller)?.status === "OutOfSync" &&
    isEditedSince(object, "argocd-controller")
  );
}

function checkStillLive(live: RevisionReference, judged: RevisionReference | undefined): void {
  if (isSameRevision(live, judged)) return;
  const at = live.revision === undefined ? "another revision" : `revision ${live.revision}`;
  throw new Refusal(`${titleOf(live)} has moved on to ${at}, which was not judged`);
}
