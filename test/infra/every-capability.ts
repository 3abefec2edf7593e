import { configSchema } from "../../shared/config/config.ts";

/** A cluster's keys with everything on that the schema knows. A test fails if a function is left out by it. */
export function everyCapability(prometheus = "http://prometheus.monitoring:9090") {
  const capabilities = {
    analysis: {},
    stageHealth: { argoCD: { namespace: "argocd" } },
    helmTest: {},
    chaos: { groups: [{ karpenter: "default", period: "24h" }] },
    podScaler: { mode: "report", prometheus: { address: prometheus } },
  };
  const known = configSchema.shape.clusters.unwrap().valueType.shape;
  return {
    namespaces: ["shop", "billing"],
    egress: [prometheus],
    ...Object.fromEntries(Object.entries(capabilities).filter(([key]) => key in known)),
  };
}
