import type { AutoScalingGroup, Instance } from "@aws-sdk/client-auto-scaling";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import { clusterTag } from "../resources.ts";
import type { ChaosCluster } from "../context.ts";
import type { Machine, Pool, PoolState } from "./pool.ts";

const ENDED_REFRESHES = ["Successful", "Failed", "Cancelled", "RollbackFailed", "RollbackSuccessful"];

/** An Auto Scaling group: a self-managed one, or the one behind an EKS managed node group. */
export function autoScalingPool({ kind, name }: PoolRef, target: ChaosCluster): Pool {
  const aws = target.aws(target.cluster.name, target.context);
  const managed = kind === "eks";
  const missing = (problem: string): PoolState => ({ machines: [], problems: [problem], freezes: [] });

  async function inspectGroup(groupName: string, eksName: string): Promise<PoolState> {
    const group = await aws.autoScalingGroup(groupName);
    if (!group) return missing(`there is no Auto Scaling group ${groupName}`);
    const title = `Auto Scaling group ${groupName}`;
    const instances = (group.Instances ?? []).filter(({ LifecycleState }) => LifecycleState !== "Terminated");
    const refresh = await aws.latestRefresh(groupName);
    const problems = instances.flatMap(({ InstanceId = "", LifecycleState = "", HealthStatus = "" }) => {
      if (LifecycleState !== "InService") return `instance ${InstanceId} is ${LifecycleState}`;
      return HealthStatus.toLowerCase() === "healthy" ? [] : `instance ${InstanceId} is ${HealthStatus}`;
    });
    const size = group.DesiredCapacity ?? 0;
    if (instances.length !== size) problems.unshift(`${title} has ${instances.length} of ${size} instances`);
    const freezes = [
      ...objectionsTo(group, clusterTag(managed ? "eks" : "autoScalingGroup", eksName)),
      ...(refresh === undefined || ENDED_REFRESHES.includes(refresh) ? [] : ["has an instance refresh under way"]),
    ];
    return {
      size,
      machines: instances.map(machineOf),
      problems,
      freezes: freezes.map((freeze) => `${title} ${freeze}`),
    };
  }

  return {
    nodeSelector: managed ? `eks.amazonaws.com/nodegroup=${name}` : undefined,

    async inspect() {
      const eksName = target.settings.eks?.name;
      if (eksName === undefined) return missing('the cluster needs an "eks" key, to say where its groups are in AWS');
      if (!managed) return inspectGroup(name, eksName);

      const nodeGroup = await aws.nodeGroup(eksName, name);
      const groupName = nodeGroup?.resources?.autoScalingGroups?.[0]?.name;
      if (!nodeGroup) return missing(`the EKS cluster ${eksName} has no node group ${name}`);
      if (groupName === undefined) return missing(`node group ${name} has no Auto Scaling group`);
      const state = await inspectGroup(groupName, eksName);
      const problems = [
        ...(nodeGroup.status === "ACTIVE" ? [] : [`node group ${name} is ${nodeGroup.status ?? "not ACTIVE"}`]),
        ...(nodeGroup.health?.issues ?? []).map(({ code = "an issue" }) => `node group ${name} reports ${code}`),
      ];
      return { ...state, problems: [...problems, ...state.problems] };
    },
  };
}

function objectionsTo(
  { Tags = [], SuspendedProcesses = [] }: AutoScalingGroup,
  tag: ReturnType<typeof clusterTag>,
): string[] {
  // Without the tag AWS would refuse too, but only after the node had been drained.
  const tagged = Tags.some(({ Key, Value }) => Key === tag.key && Value === tag.value);
  return [
    ...(tagged ? [] : [`lacks the tag ${tag.key}=${tag.value}`]),
    ...SuspendedProcesses.flatMap(({ ProcessName: process }) =>
      process === "Launch" || process === "Terminate" ? `has ${process} suspended` : [],
    ),
  ];
}

function machineOf({ InstanceId: id = "", LifecycleState, ProtectedFromScaleIn }: Instance): Machine {
  return {
    name: id,
    uid: id,
    node: { instanceId: id },
    leaving: LifecycleState?.startsWith("Terminating") ?? false,
    // The call that terminates would ignore this.
    protection: ProtectedFromScaleIn ? "is protected from scale-in" : undefined,
  };
}
