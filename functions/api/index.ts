// All that cli/ may import from this function.
export { clusterEndpoints } from "./cluster-endpoints.ts";
export { recommendationEndpoints } from "./recommendation-endpoints.ts";
export { reportEndpoints } from "./report-endpoints.ts";
export { CLUSTER_ROUTES, RECOMMENDATIONS_ROUTE, REPORT_ROUTE, ROUTES } from "./routes.ts";
export { runEndpoints } from "./run-endpoints.ts";
