import type { Route } from "../../shared/web/route.ts";

const CLUSTER = "/v1/clusters/{cluster}";

/** For whoever operates the installation. No right to runs reaches these paths. */
export const CLUSTER_ROUTES = {
  list: { method: "GET", path: "/v1/clusters", access: "iam" },
  hookToken: { method: "GET", path: `${CLUSTER}/hook-token`, access: "iam" },
  probe: { method: "POST", path: `${CLUSTER}/probes`, access: "iam" },
  reports: { method: "GET", path: `${CLUSTER}/probes/{id}`, access: "iam" },
} as const satisfies Record<string, Route>;
