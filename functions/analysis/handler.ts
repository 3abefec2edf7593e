import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { analysisDefinition } from "./definition.ts";
import { analysisReconciler } from "./reconciler.ts";

export const handler = queueHandler(analysisDefinition, analysisReconciler, process.env);
