import type { Route } from "../../shared/engine/definition.ts";

const SCOPE = "/v1/runs/{cluster}/{namespace}/{kind}";
const RUN = `${SCOPE}/{name}/{occasion}`;

/** IAM grants are by path, so each cluster, namespace and kind has a list route of its own. */
export const ROUTES = {
  start: { method: "POST", path: SCOPE, access: "iam" },
  list: { method: "GET", path: "/v1/runs", access: "iam" },
  listScope: { method: "GET", path: SCOPE, access: "iam" },
  get: { method: "GET", path: RUN, access: "iam" },
  stop: { method: "POST", path: `${RUN}/stop`, access: "iam" },
  health: { method: "GET", path: "/healthz", access: "open" },
} as const satisfies Record<string, Route>;

const CLUSTER = "/v1/clusters/{cluster}";

/** Routes for the installation's operator. A grant on runs does not cover them. */
export const CLUSTER_ROUTES = {
  list: { method: "GET", path: "/v1/clusters", access: "iam" },
  hookToken: { method: "GET", path: `${CLUSTER}/hook-token`, access: "iam" },
  probe: { method: "POST", path: `${CLUSTER}/probes`, access: "iam" },
  reports: { method: "GET", path: `${CLUSTER}/probes/{id}`, access: "iam" },
} as const satisfies Record<string, Route>;

export const RECOMMENDATIONS_ROUTE: Route = {
  method: "GET",
  path: "/v1/clusters/{cluster}/recommendations",
  access: "iam",
};

export const REPORT_ROUTE: Route = { method: "GET", path: `${CLUSTER}/report`, access: "iam" };
