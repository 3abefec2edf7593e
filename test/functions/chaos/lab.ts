// The test's side of a drill on a real API server: it plays the kubelet, the scheduler and the pool's controller.
import { AutoScaling } from "@aws-sdk/client-auto-scaling";
import * as types from "../../../functions/chaos/resources.ts";
import { ANALYSIS_TEMPLATES } from "../../../shared/kubernetes/resources.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";
import { eventually } from "../../lab/eventually.ts";
import { ref, type Kubernetes, type KubernetesOptions } from "../../lab/kubernetes.ts";
import { standInCrd, upstream } from "../../lab/upstream.ts";
import { budgetObject, deploymentPod, isInKubernetes, nodeObject, POOL_OBJECTS } from "./objects.ts";

const crd = (path: string, { apiVersion, kind, namespaced }: typeof ANALYSIS_TEMPLATES) =>
  upstream(path, standInCrd({ apiVersion, kind, scope: namespaced ? "Namespaced" : "Cluster", status: true }));

export const CLUSTER: KubernetesOptions = {
  namespaces: ["shop", "capi", "d8-cloud-instance-manager"],
  controllers: ["disruption"],
  crds: [
    crd("deckhouse/nodegroups.reduced.yaml", types.NODE_GROUPS),
    crd("machine-controller-manager/machine.sapcloud.io_machines.yaml", types.DECKHOUSE_MACHINES),
    crd("karpenter/karpenter.sh_nodepools.yaml", types.NODE_POOLS),
    crd("karpenter/karpenter.sh_nodeclaims.yaml", types.NODE_CLAIMS),
    crd("cluster-api/cluster.x-k8s.io_machinedeployments.yaml", types.MACHINE_DEPLOYMENTS),
    crd("cluster-api/cluster.x-k8s.io_machines.yaml", types.CAPI_MACHINES),
    crd("argo-rollouts/crds/analysis-template-crd.yaml", ANALYSIS_TEMPLATES),
  ],
};

export const LEASE = ref("coordination.k8s.io/v1", "Lease", "podless/chaos");

export async function createWithStatus(kube: Kubernetes, { status, ...object }: any) {
  const created = await kube.create(object);
  return status ? kube.patchStatus(created, status) : created;
}

/** An Auto Scaling group of two in moto. Gives a function that lists its instances. */
export async function createAutoScalingGroup(config: object, name: string, [Key, Value]: [string, string]) {
  const client = new AutoScaling(config);
  const named = { AutoScalingGroupName: name, LaunchConfigurationName: name };
  await client.createLaunchConfiguration({
    LaunchConfigurationName: name,
    ImageId: "ami-12c6146b",
    InstanceType: "m5.large",
  });
  await client.createAutoScalingGroup({
    ...named,
    MinSize: 2,
    MaxSize: 2,
    DesiredCapacity: 2,
    AvailabilityZones: ["eu-west-1a"],
    Tags: [{ Key, Value }],
  });
  return async () => {
    const { AutoScalingGroups } = await client.describeAutoScalingGroups({ AutoScalingGroupNames: [name] });
    return AutoScalingGroups![0]!.Instances!.map(({ InstanceId }) => InstanceId!);
  };
}

/** Two nodes with a pod each, under a budget that allows one disruption. In AWS a node has its instance's name. */
export async function createGroup(
  kube: Kubernetes,
  kind: PoolKind,
  group: string,
  instances?: () => Promise<string[]>,
) {
  const objects = isInKubernetes(kind) ? POOL_OBJECTS[kind] : undefined;
  const nodes = (await instances?.()) ?? [`${group}-1`, `${group}-2`];
  async function addNode(name: string) {
    await createWithStatus(kube, nodeObject(kind, group, name, instances && name));
    if (objects) await createWithStatus(kube, objects.machine(group, name));
  }
  if (objects) await createWithStatus(kube, objects.pool(group, 2, 2));
  for (const node of nodes) {
    await addNode(node);
    await createWithStatus(kube, deploymentPod(group, `on-${node}`, node));
  }
  const budget = await kube.create(budgetObject(group, 1));
  const allows = (count: number) =>
    eventually(async () => {
      const { metadata, status } = await kube.get(budget);
      return status.observedGeneration === metadata.generation && status.disruptionsAllowed === count;
    });
  await allows(1);

  const evictedPod = async () =>
    (await kube.list("v1", "Pod", "shop")).find(
      ({ metadata }) => metadata.labels.app === group && metadata.deletionTimestamp,
    ) ?? false;

  return {
    budget,
    allows,
    evictedPod,
    /** Replaces the pod that was evicted, and gives its node's name. */
    async movePod(pod: any): Promise<string> {
      await kube.delete(pod);
      await createWithStatus(
        kube,
        deploymentPod(
          group,
          `${pod.metadata.name}-again`,
          nodes.find((node) => node !== pod.spec.nodeName)!,
        ),
      );
      return pod.spec.nodeName;
    },
    isRemoved: async (node: string) =>
      objects
        ? (await kube.get(objects.machine(group, node))).metadata.deletionTimestamp !== undefined
        : !(await instances!()).includes(node),
    async replaceNode(node: string) {
      if (objects) await kube.patch(objects.machine(group, node), { metadata: { finalizers: null } });
      await kube.delete(ref("v1", "Node", node));
      await addNode((await instances?.())?.find((id) => !nodes.includes(id)) ?? `${group}-3`);
    },
  };
}
