import {
  AutoScalingClient,
  DescribeAutoScalingGroupsCommand,
  DescribeInstanceRefreshesCommand,
  TerminateInstanceInAutoScalingGroupCommand,
} from "@aws-sdk/client-auto-scaling";
import { DescribeNodegroupCommand, EKSClient, ResourceNotFoundException } from "@aws-sdk/client-eks";
import { SECOND } from "../../../shared/base/time.ts";
import { withTimeout } from "../../../shared/base/timeout.ts";
import type { ClusterAccount } from "../../../shared/kubernetes/eks.ts";
import type { Aws } from "./aws.ts";

const CALL_TIMEOUT = 15 * SECOND;

/** Creates an account's SDK clients once. The function that it returns binds their calls to one step's signal. */
export function callsIn(account: Partial<ClusterAccount>): (signal: AbortSignal) => Aws {
  const [autoScaling, eks] = [new AutoScalingClient(account), new EKSClient(account)];
  return (signal) => {
    const call = <Output>(send: (options: { abortSignal: AbortSignal }) => Promise<Output>): Promise<Output> =>
      withTimeout(CALL_TIMEOUT, (abortSignal) => send({ abortSignal }), signal);
    return {
      async nodeGroup(clusterName, nodegroupName) {
        const command = new DescribeNodegroupCommand({ clusterName, nodegroupName });
        try {
          return (await call((options) => eks.send(command, options))).nodegroup;
        } catch (error) {
          if (error instanceof ResourceNotFoundException) return undefined;
          throw error;
        }
      },
      async autoScalingGroup(name) {
        const command = new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [name] });
        return (await call((options) => autoScaling.send(command, options))).AutoScalingGroups?.[0];
      },
      async latestRefresh(AutoScalingGroupName) {
        const command = new DescribeInstanceRefreshesCommand({ AutoScalingGroupName, MaxRecords: 1 });
        return (await call((options) => autoScaling.send(command, options))).InstanceRefreshes?.[0]?.Status;
      },
      async terminate(InstanceId) {
        const command = new TerminateInstanceInAutoScalingGroupCommand({
          InstanceId,
          ShouldDecrementDesiredCapacity: false,
        });
        await call((options) => autoScaling.send(command, options));
      },
    };
  };
}
