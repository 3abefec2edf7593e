import * as z from "zod";
import { dnsLabel } from "./names.ts";

export const analysisConfig = z
  .strictObject({
    credentialsNamespace: dnsLabel.optional().describe("Where providers' credential Secrets are, such as Datadog's."),
    jobs: z.boolean().optional().describe("false refuses Job metrics, and drops the rights to Jobs and Pods."),
    queriesFrom: z
      .array(z.strictObject({ cluster: dnsLabel, namespaces: z.array(z.union([z.literal("*"), dnsLabel])).min(1) }))
      .optional()
      .describe(
        "Whose runs in other clusters may reach this cluster's egress, as Kargo's must to query its Prometheus.",
      ),
  })
  .describe("Runs Argo Rollouts analyses.");
