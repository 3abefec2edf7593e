import * as z from "zod";
import { listOf } from "../../../shared/base/validation.ts";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { ifServed, listIfServed } from "../../../shared/kubernetes/errors.ts";
import { conditionsSchema, findCondition } from "../../../shared/kubernetes/objects.ts";
import { selectorSchema } from "../../../shared/kubernetes/workloads.ts";
import type { ChaosCluster } from "../context.ts";
import { CAPI_CLUSTERS, CAPI_MACHINES, MACHINE_DEPLOYMENTS, MACHINE_DRAIN_RULES, splitName } from "../resources.ts";
import type { DrainRule } from "../rules/pods.ts";
import { selects } from "../rules/selectors.ts";
import type { Machine, Pool } from "./pool.ts";

const PAUSED = "cluster.x-k8s.io/paused";
const PROTECTING = [PAUSED, "cluster.x-k8s.io/skip-remediation", "machine.cluster.x-k8s.io/exclude-node-draining"];
/** Its owner expects to act before any pod is evicted, and is only told of a drain that Cluster API itself makes. */
const PRE_DRAIN_HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
/** While a Cluster has one of these conditions, its MachineSets' preflight checks may hold back a new Machine. */
const UNSTABLE = [
  ["RollingOut", "True"],
  ["TopologyReconciled", "False"],
  ["ControlPlaneAvailable", "False"],
  ["ControlPlaneMachinesUpToDate", "False"],
] as const;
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

const clusterSchema = z.object({ status: z.object({ conditions: conditionsSchema }).optional() });
const selector = selectorSchema.nullish();
const ruleSchema = z.object({
  drain: z.object({ behavior: z.string(), order: count }),
  machines: listOf(z.object({ selector, clusterSelector: selector })),
  pods: listOf(z.object({ selector, namespaceSelector: selector })),
});
type MachineDrainRule = z.output<typeof ruleSchema> & DrainRule;

/** A MachineDeployment, which may live in a management cluster apart from its Nodes. */
export function clusterApiPool(ref: PoolRef, target: ChaosCluster): Pool {
  const { namespace, name } = splitName(ref.name);
  const title = `MachineDeployment ${ref.name}`;

  return {
    async inspect() {
      const cluster = await target.context.cluster(ref.managementCluster ?? target.cluster.name);
      const object = await cluster.get(MACHINE_DEPLOYMENTS, { namespace, name });
      const deployment = object && deploymentSchema.parse(object);
      const owner =
        deployment && (await ifServed(cluster.get(CAPI_CLUSTERS, { namespace, name: deployment.spec.clusterName })));
      const rules: MachineDrainRule[] = [];
      for await (const rule of listIfServed(cluster.list(MACHINE_DRAIN_RULES, { namespace })))
        rules.push({ ...ruleSchema.parse(rule.spec), name: rule.metadata.name });

      const machines: Machine[] = [];
      const labelSelector = `cluster.x-k8s.io/deployment-name=${name}`;
      for await (const machine of cluster.list(CAPI_MACHINES, { namespace, labelSelector }))
        machines.push({ ...machineOf(machine), drainRules: rules.filter((rule) => restrains(rule, machine, owner)) });

      if (!object || !deployment) return { machines, problems: [`there is no ${title}`], freezes: [] };
      const { spec, status } = deployment;
      const behind = COUNTERS.find((counter) => status[counter] !== spec.replicas);
      const problems = [
        ...(status.observedGeneration < (object.metadata.generation ?? 0)
          ? [`the status of ${title} is out of date`]
          : []),
        ...(behind ? [`${title} wants ${spec.replicas} replicas, and its status.${behind} is ${status[behind]}`] : []),
        ...machines.filter(({ leaving }) => leaving).map((machine) => `Machine ${machine.name} is being deleted`),
      ];
      const freezes = [object, ...(owner ? [owner] : [])]
        .filter(isPaused)
        .map(({ kind, metadata }) => `${kind} ${namespace}/${metadata.name} is paused`);
      const conditions = owner && clusterSchema.parse(owner).status?.conditions;
      const shortages = UNSTABLE.filter(([type, value]) => findCondition(conditions, type, value)).map(
        ([type, value]) => `Cluster ${namespace}/${spec.clusterName} has ${type}=${value}`,
      );
      return { size: spec.replicas, machines, problems, freezes, shortages };
    },
  };
}

/** Whether a rule applies to this Machine, and asks to skip pods, to wait for them, or to evict them in an order. */
function restrains(
  { drain, machines }: MachineDrainRule,
  machine: KubernetesObject,
  owner?: KubernetesObject,
): boolean {
  if (drain.behavior === "Drain" && drain.order === 0) return false;
  return (
    machines.length === 0 ||
    machines.some(
      (each) =>
        selects(each.selector ?? {}, machine.metadata.labels ?? {}) &&
        (!owner || selects(each.clusterSelector ?? {}, owner.metadata.labels ?? {})),
    )
  );
}

function isPaused(object: KubernetesObject): boolean {
  return pausable.parse(object).spec?.paused === true || PAUSED in (object.metadata.annotations ?? {});
}

function machineOf(object: KubernetesObject): Machine {
  const { name, uid, labels = {}, annotations = {}, deletionTimestamp } = object.metadata;
  const { spec, status } = machineSchema.parse(object);
  const mark = Object.keys(annotations).find((key) => PROTECTING.includes(key) || key.startsWith(PRE_DRAIN_HOOK));
  return {
    name,
    uid,
    node: { name: status?.nodeRef?.name, providerId: spec?.providerID },
    leaving: deletionTimestamp !== undefined,
    protection:
      "cluster.x-k8s.io/control-plane" in labels ? "is part of the control plane" : mark && `is marked ${mark}`,
  };
}
