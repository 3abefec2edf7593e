import * as z from "zod";
import {
  analysisConfig,
  checkArgoClusters,
  helmTestConfig,
  rollbackConfig,
  stageHealthConfig,
  verificationConfig,
  workloadHealthConfig,
} from "./capabilities.ts";
import { chaosConfig, fleetChaosConfig } from "./chaos.ts";
import { accessFields, checkAccess, egressConfig } from "./cluster-access.ts";
import { dnsLabel } from "./names.ts";
import { notificationsConfig } from "./notifications.ts";
import { podScalerConfig } from "./pod-scaler.ts";
import { stackFields } from "./stack.ts";

/** A capability is on for a cluster where its key is present. */
const capabilities = {
  analysis: analysisConfig.optional(),
  chaos: chaosConfig.optional(),
  helmTest: helmTestConfig.optional(),
  stageHealth: stageHealthConfig.optional(),
  workloadHealth: workloadHealthConfig.optional(),
  podScaler: podScalerConfig.optional(),
};

const clusterSchema = z
  .strictObject({
    ...accessFields,
    namespaces: z
      .array(z.union([z.literal("*"), dnsLabel]))
      .min(1)
      .optional()
      .describe('The namespaces that podless works in, or ["*"] for all. A stack needs this.'),
    egress: egressConfig,
    ...capabilities,
    verification: verificationConfig.optional(),
    rollback: rollbackConfig.optional(),
  })
  .check(checkAccess)
  // A rollback watches what it restored.
  .overwrite((cluster) => (cluster.rollback ? { ...cluster, workloadHealth: cluster.workloadHealth ?? {} } : cluster));

/** `podless.yaml`. One schema serves the constructs' props, the CLI and an editor. */
export const configSchema = z
  .strictObject({
    instanceId: dnsLabel.max(30).default("podless").describe("Two installations on one cluster need different ones."),
    retentionDays: z.int().min(1).max(3650).default(30).describe("How long a run is kept after it ends."),
    ...stackFields,
    chaos: fleetChaosConfig,
    egress: egressConfig.describe("What a spec's URL may reach, and be signed for, in a run that has no cluster."),
    notifications: notificationsConfig,
    clusters: z.record(dnsLabel, clusterSchema).default({}),
  })
  .check(checkArgoClusters);

export type Capability = keyof typeof capabilities;
export type ClusterConfig = z.output<typeof clusterSchema>;
export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;
