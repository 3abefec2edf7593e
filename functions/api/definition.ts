import type { Definition } from "../../shared/definition.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { ROUTES } from "./routes.ts";

export const apiDefinition: Definition = {
  name: "api",
  timeoutSeconds: 29,
  memoryMb: 512,
  routes: Object.values(ROUTES),
  // It never calls a cluster.
  enabled: () => false,
  starts: KINDS,
};
