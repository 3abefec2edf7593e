import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { verificationDefinition } from "./definition.ts";
import { verificationReconciler } from "./reconciler.ts";

export const handler = queueHandler(verificationDefinition, verificationReconciler, process.env);
