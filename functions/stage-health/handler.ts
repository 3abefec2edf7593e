import { queueHandler } from "../../shared/aws/queue-handler.ts";
import { stageHealthDefinition } from "./definition.ts";
import { stageHealthReconciler } from "./reconciler.ts";

export const handler = queueHandler(stageHealthDefinition, stageHealthReconciler, process.env);
