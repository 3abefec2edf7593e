import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { workloadHealthDefinition } from "./definition.ts";
import { workloadHealthReconciler } from "./reconciler.ts";

export const handler = queueHandler(workloadHealthDefinition, workloadHealthReconciler, process.env);
