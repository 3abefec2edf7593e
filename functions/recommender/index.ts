// All that cli/ may import from this function.
export { fetchConstraints } from "./constraints.ts";
export { prometheusSource } from "./prometheus/source.ts";
export { refuseSeveralClusters } from "./prometheus/workloads.ts";
