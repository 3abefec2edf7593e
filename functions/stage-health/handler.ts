import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { stageHealthDefinition } from "./definition.ts";
import { stageHealthReconciler } from "./reconciler.ts";

export const handler = queueHandler(stageHealthDefinition, stageHealthReconciler, process.env);
