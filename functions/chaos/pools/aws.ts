import type { AutoScalingGroup } from "@aws-sdk/client-auto-scaling";
import type { Nodegroup } from "@aws-sdk/client-eks";
import { requireCluster } from "../../../shared/config/lookup.ts";
import type { CheckContext, Environment } from "../../../shared/engine/reconciler.ts";
import { clusterAccount } from "../../../shared/lambda/cluster-access.ts";

/** The calls that a drill makes in an EKS cluster's account. What does not exist is `undefined`. */
export interface Aws {
  nodeGroup(eksName: string, name: string): Promise<Nodegroup | undefined>;
  autoScalingGroup(name: string): Promise<AutoScalingGroup | undefined>;
  /** The status of the group's newest instance refresh. */
  latestRefresh(name: string): Promise<string | undefined>;
  /** The group keeps its size, and so launches another. */
  terminate(instanceId: string): Promise<void>;
}

export type ConnectAws = (cluster: string, context: CheckContext) => Aws;

/** Deployed, through the cluster's access role. On a laptop, with the user's own credentials. */
export function connectAws({ deployed, env }: Pick<Environment, "deployed" | "env">): ConnectAws {
  const accounts = new Map<string, (signal: AbortSignal) => Aws>();
  return (cluster, { config, signal }) => {
    // Only a pool in AWS needs these clients loaded.
    async function calls(): Promise<Aws> {
      const { callsIn } = await import("./aws-calls.ts");
      const made =
        accounts.get(cluster) ??
        callsIn(
          deployed
            ? clusterAccount(config, cluster, { functionName: "chaos", env })
            : { region: requireCluster(config, cluster).eks?.region ?? config.region },
        );
      accounts.set(cluster, made);
      return made(signal);
    }
    return {
      nodeGroup: async (eksName, name) => (await calls()).nodeGroup(eksName, name),
      autoScalingGroup: async (name) => (await calls()).autoScalingGroup(name),
      latestRefresh: async (name) => (await calls()).latestRefresh(name),
      terminate: async (instanceId) => (await calls()).terminate(instanceId),
    };
  };
}
