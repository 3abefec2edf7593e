import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { chaosDefinition } from "./definition.ts";
import { chaosReconciler } from "./reconciler.ts";

export const handler = queueHandler(chaosDefinition, chaosReconciler, process.env);
