import { PROBES } from "../../shared/controller/doctor/check.ts";
import { DRILL_TALLIES, RELEASE_TALLIES, WORKLOAD_LISTS } from "../../shared/controller/tallies.ts";
import type { Definition } from "../../shared/engine/definition.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { COVERAGE, NAMESPACE_CONSTRAINTS, RECOMMENDATIONS } from "../../shared/right-sizing/records.ts";
import { CLUSTER_ROUTES, RECOMMENDATIONS_ROUTE, REPORT_ROUTE, ROUTES } from "./routes.ts";

export const apiDefinition: Definition = {
  name: "api",
  timeoutSeconds: 29,
  memoryMb: 512,
  routes: [...Object.values(ROUTES), ...Object.values(CLUSTER_ROUTES), RECOMMENDATIONS_ROUTE, REPORT_ROUTE],
  // It never calls a cluster.
  enabled: () => false,
  starts: KINDS,
  records: {
    read: [PROBES, RECOMMENDATIONS, COVERAGE, NAMESPACE_CONSTRAINTS, DRILL_TALLIES, RELEASE_TALLIES, WORKLOAD_LISTS],
  },
  readsHookKey: true,
};
