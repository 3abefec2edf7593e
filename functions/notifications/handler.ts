import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { notificationsDefinition } from "./definition.ts";
import { notificationsReconciler } from "./reconciler.ts";

export const handler = queueHandler(notificationsDefinition, notificationsReconciler, process.env);
