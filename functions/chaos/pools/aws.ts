import type { AutoScalingClient, AutoScalingGroup } from "@aws-sdk/client-auto-scaling";
import type { EKSClient, Nodegroup } from "@aws-sdk/client-eks";
import { clusterAccount, type ClusterAccount } from "../../../shared/cluster/account.ts";
import { configured } from "../../../shared/cluster/connect.ts";
import type { CheckContext } from "../../../shared/doctor/finding.ts";
import type { Host } from "../../../shared/engine/host.ts";
import { SECOND } from "../../../shared/units/time.ts";

const CALL_TIMEOUT = 15 * SECOND;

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
export function connectAws({ deployed, env }: Pick<Host, "deployed" | "env">): ConnectAws {
  const accounts = new Map<string, ReturnType<typeof clientsIn>>();
  return (cluster, { config, signal }) => {
    const clients = (): ReturnType<typeof clientsIn> => {
      const made =
        accounts.get(cluster) ??
        clientsIn(
          deployed
            ? clusterAccount(config, cluster, { functionName: "chaos", env })
            : { region: configured(config, cluster).eks?.region ?? config.region },
        );
      accounts.set(cluster, made);
      return made;
    };
    const inTime = (): { abortSignal: AbortSignal } => ({
      abortSignal: AbortSignal.any([signal, AbortSignal.timeout(CALL_TIMEOUT)]),
    });
    return {
      async nodeGroup(clusterName, nodegroupName) {
        const { DescribeNodegroupCommand, ResourceNotFoundException } = await import("@aws-sdk/client-eks");
        try {
          const command = new DescribeNodegroupCommand({ clusterName, nodegroupName });
          return (await (await clients()).eks.send(command, inTime())).nodegroup;
        } catch (error) {
          if (error instanceof ResourceNotFoundException) return undefined;
          throw error;
        }
      },
      async autoScalingGroup(name) {
        const { DescribeAutoScalingGroupsCommand } = await import("@aws-sdk/client-auto-scaling");
        const command = new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [name] });
        return (await (await clients()).autoScaling.send(command, inTime())).AutoScalingGroups?.[0];
      },
      async latestRefresh(AutoScalingGroupName) {
        const { DescribeInstanceRefreshesCommand } = await import("@aws-sdk/client-auto-scaling");
        const command = new DescribeInstanceRefreshesCommand({ AutoScalingGroupName, MaxRecords: 1 });
        return (await (await clients()).autoScaling.send(command, inTime())).InstanceRefreshes?.[0]?.Status;
      },
      async terminate(InstanceId) {
        const { TerminateInstanceInAutoScalingGroupCommand: Terminate } = await import("@aws-sdk/client-auto-scaling");
        const command = new Terminate({ InstanceId, ShouldDecrementDesiredCapacity: false });
        await (await clients()).autoScaling.send(command, inTime());
      },
    };
  };
}

async function clientsIn(
  account: Partial<ClusterAccount>,
): Promise<{ autoScaling: AutoScalingClient; eks: EKSClient }> {
  const [scaling, eks] = await Promise.all([import("@aws-sdk/client-auto-scaling"), import("@aws-sdk/client-eks")]);
  return { autoScaling: new scaling.AutoScalingClient(account), eks: new eks.EKSClient(account) };
}
