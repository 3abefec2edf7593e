import * as z from "zod";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { ifServed } from "../../../shared/kubernetes/errors.ts";
import type { ChaosCluster } from "../context.ts";
import { CAPI_CLUSTERS, CAPI_MACHINES, MACHINE_DEPLOYMENTS, splitName } from "../resources.ts";
import type { Machine, Pool } from "./pool.ts";

const PAUSED = "cluster.x-k8s.io/paused";
const PROTECTING = [PAUSED, "cluster.x-k8s.io/skip-remediation", "machine.cluster.x-k8s.io/exclude-node-draining"];
const COUNTERS = ["replicas", "readyReplicas", "availableReplicas", "upToDateReplicas"] as const;

const count = z.number().default(0);
const pausable = z.object({ spec: z.object({ paused: z.boolean().optional() }).optional() });
const deploymentSchema = z.object({
  spec: z.object({ clusterName: z.string(), replicas: count }),
  status: z
    .object({
      observedGeneration: count,
      replicas: count,
      readyReplicas: count,
      availableReplicas: count,
      upToDateReplicas: count,
    })
    .prefault({}),
});
const machineSchema = z.object({
  spec: z.object({ providerID: z.string().optional() }).optional(),
  status: z.object({ nodeRef: z.object({ name: z.string() }).optional() }).optional(),
});

/** A MachineDeployment, which may live in a management cluster apart from its Nodes. */
export function clusterApiPool(ref: PoolRef, target: ChaosCluster): Pool {
  const { namespace, name } = splitName(ref.name);
  const title = `MachineDeployment ${ref.name}`;

  return {
    async inspect() {
      const cluster = await target.context.cluster(ref.managementCluster ?? target.cluster.name);
      const machines: Machine[] = [];
      const labelSelector = `cluster.x-k8s.io/deployment-name=${name}`;
      for await (const object of cluster.list(CAPI_MACHINES, { namespace, labelSelector }))
        machines.push(machineOf(object));

      const object = await cluster.get(MACHINE_DEPLOYMENTS, { namespace, name });
      if (!object) return { machines, problems: [`there is no ${title}`], freezes: [] };
      const { spec, status } = deploymentSchema.parse(object);
      const behind = COUNTERS.find((counter) => status[counter] !== spec.replicas);
      const problems = [
        ...(status.observedGeneration < (object.metadata.generation ?? 0)
          ? [`the status of ${title} is out of date`]
          : []),
        ...(behind ? [`${title} wants ${spec.replicas} replicas, and its status.${behind} is ${status[behind]}`] : []),
        ...machines.filter(({ leaving }) => leaving).map((machine) => `Machine ${machine.name} is being deleted`),
      ];
      const owner = await ifServed(cluster.get(CAPI_CLUSTERS, { namespace, name: spec.clusterName }));
      const freezes = [object, ...(owner ? [owner] : [])]
        .filter(isPaused)
        .map(({ kind, metadata }) => `${kind} ${namespace}/${metadata.name} is paused`);
      return { size: spec.replicas, machines, problems, freezes };
    },
  };
}

function isPaused(object: KubernetesObject): boolean {
  return pausable.parse(object).spec?.paused === true || PAUSED in (object.metadata.annotations ?? {});
}

function machineOf(object: KubernetesObject): Machine {
  const { name, uid, labels = {}, annotations = {}, deletionTimestamp } = object.metadata;
  const { spec, status } = machineSchema.parse(object);
  const mark = PROTECTING.find((key) => key in annotations);
  return {
    name,
    uid,
    node: { name: status?.nodeRef?.name, providerId: spec?.providerID },
    leaving: deletionTimestamp !== undefined,
    protection:
      "cluster.x-k8s.io/control-plane" in labels ? "is part of the control plane" : mark && `is marked ${mark}`,
  };
}
