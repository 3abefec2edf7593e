import {
  AutoScalingClient,
  DescribeAutoScalingGroupsCommand,
  DescribeInstanceRefreshesCommand,
  TerminateInstanceInAutoScalingGroupCommand,
} from "@aws-sdk/client-auto-scaling";
import { DescribeNodegroupCommand, EKSClient, ResourceNotFoundException } from "@aws-sdk/client-eks";
import type { ClusterAccount } from "../../../shared/cluster/account.ts";
import { SECOND } from "../../../shared/units/time.ts";
import type { Aws } from "./aws.ts";

const CALL_TIMEOUT = 15 * SECOND;

/** Makes an account's clients once, and gives their calls for each step's signal. */
export function callsIn(account: Partial<ClusterAccount>): (signal: AbortSignal) => Aws {
  const [autoScaling, eks] = [new AutoScalingClient(account), new EKSClient(account)];
  return (signal) => {
    const inTime = (): { abortSignal: AbortSignal } => ({
      abortSignal: AbortSignal.any([signal, AbortSignal.timeout(CALL_TIMEOUT)]),
    });
    return {
      async nodeGroup(clusterName, nodegroupName) {
        try {
          return (await eks.send(new DescribeNodegroupCommand({ clusterName, nodegroupName }), inTime())).nodegroup;
        } catch (error) {
          if (error instanceof ResourceNotFoundException) return undefined;
          throw error;
        }
      },
      async autoScalingGroup(name) {
        const command = new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [name] });
        return (await autoScaling.send(command, inTime())).AutoScalingGroups?.[0];
      },
      async latestRefresh(AutoScalingGroupName) {
        const command = new DescribeInstanceRefreshesCommand({ AutoScalingGroupName, MaxRecords: 1 });
        return (await autoScaling.send(command, inTime())).InstanceRefreshes?.[0]?.Status;
      },
      async terminate(InstanceId) {
        const input = { InstanceId, ShouldDecrementDesiredCapacity: false };
        await autoScaling.send(new TerminateInstanceInAutoScalingGroupCommand(input), inTime());
      },
    };
  };
}
