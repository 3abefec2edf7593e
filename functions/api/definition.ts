import { PROBES } from "../../shared/controller/doctor/check.ts";
import { ARRIVALS } from "../../shared/controller/doctor/self-test.ts";
import { HEARTBEATS } from "../../shared/controller/heartbeat.ts";
import { MATCHED_NAMESPACES } from "../../shared/controller/matched-namespaces.ts";
import { DRILL_TALLIES, RELEASE_TALLIES, WORKLOAD_LISTS } from "../../shared/controller/tallies.ts";
import type { Definition } from "../../shared/engine/definition.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { COVERAGE, NAMESPACE_CONSTRAINTS, RECOMMENDATIONS } from "../../shared/right-sizing/records.ts";
import {
  CLUSTER_ROUTES,
  GRANTED_PATH,
  RECOMMENDATIONS_ROUTE,
  REPORT_ROUTE,
  ROUTES,
  SELF_TEST_ROUTES,
} from "./routes.ts";

export const apiDefinition: Definition = {
  name: "api",
  timeoutSeconds: 29,
  memoryMb: 512,
  routes: [
    ...Object.values(ROUTES),
    ...Object.values(CLUSTER_ROUTES),
    ...Object.values(SELF_TEST_ROUTES),
    RECOMMENDATIONS_ROUTE,
    REPORT_ROUTE,
  ],
  calls: [GRANTED_PATH],
  // It never calls a cluster.
  enabled: () => false,
  starts: KINDS,
  records: {
    write: [MATCHED_NAMESPACES],
    read: [
      PROBES,
      ARRIVALS,
      HEARTBEATS,
      RECOMMENDATIONS,
      COVERAGE,
      NAMESPACE_CONSTRAINTS,
      DRILL_TALLIES,
      RELEASE_TALLIES,
      WORKLOAD_LISTS,
    ],
  },
  readsHookKey: true,
  aws: () => [
    { actions: ["lambda:GetAccountSettings"], resources: ["*"], wildcardReason: "An account's quotas have no ARN." },
  ],
};
