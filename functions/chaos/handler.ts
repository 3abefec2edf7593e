import { queueHandler } from "../../shared/aws/queue-handler.ts";
import { chaosDefinition } from "./definition.ts";
import { chaosReconciler } from "./reconciler.ts";

export const handler = queueHandler(chaosDefinition, chaosReconciler, process.env);
