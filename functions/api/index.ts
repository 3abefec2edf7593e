// All that cli/ may import from this function.
export { clusterEndpoints } from "./cluster-endpoints.ts";
export { recommendationEndpoints } from "./recommendation-endpoints.ts";
export { CLUSTER_ROUTES, RECOMMENDATIONS_ROUTE, ROUTES } from "./routes.ts";
export { runEndpoints } from "./run-endpoints.ts";
