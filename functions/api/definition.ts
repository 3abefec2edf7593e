import type { Definition } from "../../shared/definition.ts";
import { PROBES } from "../../shared/doctor/probes.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { CLUSTER_ROUTES } from "./cluster-routes.ts";
import { ROUTES } from "./routes.ts";

export const apiDefinition: Definition = {
  name: "api",
  timeoutSeconds: 29,
  memoryMb: 512,
  routes: [...Object.values(ROUTES), ...Object.values(CLUSTER_ROUTES)],
  // It never calls a cluster.
  enabled: () => false,
  starts: KINDS,
  records: { read: [PROBES] },
  readsHookKey: true,
};
