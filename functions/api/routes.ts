import type { Route } from "../../shared/web/route.ts";

const SCOPE = "/v1/runs/{cluster}/{namespace}/{kind}";
const RUN = `${SCOPE}/{name}/{occasion}`;

/** Rights are granted by path, which is why a scope has a list of its own. */
export const ROUTES = {
  start: { method: "POST", path: SCOPE, access: "iam" },
  list: { method: "GET", path: "/v1/runs", access: "iam" },
  listScope: { method: "GET", path: SCOPE, access: "iam" },
  get: { method: "GET", path: RUN, access: "iam" },
  stop: { method: "POST", path: `${RUN}/stop`, access: "iam" },
  health: { method: "GET", path: "/healthz", access: "open" },
} as const satisfies Record<string, Route>;
