import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { rollbackDefinition } from "./definition.ts";
import { rollbackReconciler } from "./reconciler.ts";

export const handler = queueHandler(rollbackDefinition, rollbackReconciler, process.env);
