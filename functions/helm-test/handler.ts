import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { helmTestDefinition } from "./definition.ts";
import { helmTestReconciler } from "./reconciler.ts";

export const handler = queueHandler(helmTestDefinition, helmTestReconciler, process.env);
