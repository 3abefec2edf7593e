import type { Definition } from "../../shared/definition.ts";
import { PROBES } from "../../shared/doctor/probes.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { CLUSTER_ROUTES } from "./cluster-routes.ts";
import { RECOMMENDATION_RECORDS, RECOMMENDATIONS_ROUTE } from "./recommendation-endpoints.ts";
import { ROUTES } from "./routes.ts";

export const apiDefinition: Definition = {
  name: "api",
  timeoutSeconds: 29,
  memoryMb: 512,
  routes: [...Object.values(ROUTES), ...Object.values(CLUSTER_ROUTES), RECOMMENDATIONS_ROUTE],
  // It never calls a cluster.
  enabled: () => false,
  starts: KINDS,
  records: { read: [PROBES, ...RECOMMENDATION_RECORDS] },
  readsHookKey: true,
};
