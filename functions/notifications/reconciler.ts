import type { Environment, Reconciler } from "../../shared/engine/reconciler.ts";
import {
  notificationKind,
  type NotificationSpec,
  type NotificationStatus,
} from "../../shared/kinds/notification/kind.ts";
import { runsFor } from "./discover.ts";
import { step } from "./step.ts";
import { sender, type Send } from "./targets/targets.ts";

/** Turns each event that a target wants into a run, which delivers it. */
export function notificationsReconciler(
  environment: Environment,
  send: Send = sender(environment),
): Reconciler<NotificationSpec, NotificationStatus> {
  return { kind: notificationKind, runsFor, step: (run, context) => step(run, context, { send, environment }) };
}
