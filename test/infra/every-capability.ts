import { configSchema } from "../../shared/config/config.ts";

const PROMETHEUS = "http://prometheus.monitoring:9090";
const CAPABILITIES = {
  analysis: {},
  stageHealth: { argoCD: { namespace: "argocd" } },
  helmTest: {},
  chaos: { groups: [{ karpenter: "default", period: "24h" }] },
  podScaler: { mode: "report", prometheus: { address: PROMETHEUS } },
};

/** A cluster's keys with everything on that the schema knows. A test fails if a function is left out by it. */
export const EVERY_CAPABILITY = {
  namespaces: ["shop", "billing"],
  egress: [PROMETHEUS],
  ...Object.fromEntries(
    Object.entries(CAPABILITIES).filter(([key]) => key in configSchema.shape.clusters.unwrap().valueType.shape),
  ),
};
