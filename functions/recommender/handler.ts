import { queueHandler } from "../../shared/lambda/queue-handler.ts";
import { recommenderDefinition } from "./definition.ts";
import { recommenderReconciler } from "./reconciler.ts";

export const handler = queueHandler(recommenderDefinition, recommenderReconciler, process.env);
