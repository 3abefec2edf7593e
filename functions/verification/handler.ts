import { queueHandler } from "../../shared/aws/queue-handler.ts";
import { verificationDefinition } from "./definition.ts";
import { verificationReconciler } from "./reconciler.ts";

export const handler = queueHandler(verificationDefinition, verificationReconciler, process.env);
