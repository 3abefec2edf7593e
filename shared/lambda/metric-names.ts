/** Every metric of ours has the dimension `Stack`, and then `Function`, or for `ClusterFaults`, `Cluster`. */
export const METRIC_NAMES = { namespace: "Podless", stack: "Stack", function: "Function", cluster: "Cluster" } as const;
