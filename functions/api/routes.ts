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
  status: { method: "GET", path: `${CLUSTER}/status`, access: "iam" },
  matches: { method: "GET", path: `${CLUSTER}/namespaces`, access: "iam" },
  setMatches: { method: "POST", path: `${CLUSTER}/namespaces`, access: "iam" },
} as const satisfies Record<string, Route>;

/** Only a stack has these, since what they try is AWS. */
export const SELF_TEST_ROUTES = {
  start: { method: "POST", path: "/v1/self-tests", access: "iam" },
  results: { method: "GET", path: "/v1/self-tests/{id}", access: "iam" },
} as const satisfies Record<string, Route>;

/** The API's own role may call this path, and no other of the same route. */
export const GRANTED_PATH = "/v1/self-tests/granted";

export const RECOMMENDATIONS_ROUTE: Route = {
  method: "GET",
  path: "/v1/clusters/{cluster}/recommendations",
  access: "iam",
};

export const REPORT_ROUTE: Route = { method: "GET", path: `${CLUSTER}/report`, access: "iam" };
