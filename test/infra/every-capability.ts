/** A cluster's keys with everything on. A test fails if a function is left out by it. */
export function everyCapability(prometheus = "http://prometheus.monitoring:9090") {
  return {
    namespaces: ["shop", "billing"],
    egress: [prometheus],
    analysis: {},
    stageHealth: { argoCD: { namespace: "argocd" } },
    helmTest: {},
    workloadHealth: {},
    chaos: { groups: [{ karpenter: "default", period: "24h" }] },
    podScaler: { mode: "report" as const, prometheus: { address: prometheus } },
  };
}
