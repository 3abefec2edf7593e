import type { Definition, Route } from "../../shared/engine/definition.ts";
import { CHANGE_SOURCE } from "../../shared/engine/events.ts";

export const CHANGES_ROUTE: Route = { method: "POST", path: "/hooks/{cluster}/{token}/changes", access: "token" };

/** It reaches neither a cluster nor the table: all that it can do is prompt a re-read. */
export const ingestDefinition: Definition = {
  name: "ingest",
  timeoutSeconds: 10,
  // Lambda gives CPU by memory, and a write to the cluster waits for this function's cold start.
  memoryMb: 1024,
  routes: [CHANGES_ROUTE],
  publishes: [CHANGE_SOURCE],
  enabled: () => true,
};
