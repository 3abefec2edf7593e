// Objects as the pools' controllers write them, valid under upstream's CRDs. The simulation and the lab share them.
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import { NODES, POD_DISRUPTION_BUDGETS, PODS } from "../../../shared/kubernetes/resources.ts";
import * as types from "../../../functions/chaos/resources.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";

const object = ({ apiVersion, kind }: Resource, metadata: object, rest: object = {}): any => ({
  apiVersion,
  kind,
  metadata,
  ...rest,
});

const conditions = (...met: string[]) =>
  met.map((type) => ({ type, status: "True", reason: type, message: "", lastTransitionTime: "2026-01-01T00:00:00Z" }));

const GROUP_LABELS: Partial<Record<PoolKind, string>> = {
  deckhouse: "node.deckhouse.io/group",
  eks: "eks.amazonaws.com/nodegroup",
  karpenter: "karpenter.sh/nodepool",
};

const providerId = (instance: string) => `aws:///eu-west-1a/${instance}`;

export function nodeObject(kind: PoolKind, group: string, name: string, instance = `i-${name}`) {
  const label = GROUP_LABELS[kind];
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  return object(
    NODES,
    { name, labels: label ? { [label]: group } : {} },
    { spec: { providerID: providerId(instance) }, status },
  );
}

/** A Ready pod of the ReplicaSet `app`, in the namespace "shop". */
export function podObject(app: string, name: string, nodeName: string) {
  const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: app, uid: `uid-${app}`, controller: true };
  return object(
    PODS,
    { namespace: "shop", name, labels: { app }, ownerReferences: [owner] },
    {
      spec: { nodeName, containers: [{ name: "app", image: "app" }] },
      status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
    },
  );
}

/** The same, as a pod of the Deployment `app`, in the Helm release "checkout". */
export function deploymentPod(app: string, name: string, nodeName: string) {
  const pod = podObject(app, name, nodeName);
  Object.assign(pod.metadata.labels, { "pod-template-hash": "5d8f", "app.kubernetes.io/instance": "checkout" });
  pod.metadata.ownerReferences[0].name = `${app}-5d8f`;
  return pod;
}

export function budgetObject(app: string, minAvailable: number) {
  const spec = { minAvailable, selector: { matchLabels: { app } } };
  return object(POD_DISRUPTION_BUDGETS, { namespace: "shop", name: app }, { spec });
}

const FINALIZERS = ["example.dev/machine"];
const CLAIM = { nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" }, requirements: [] };
const CAPI_MACHINE = {
  clusterName: "prod",
  bootstrap: { dataSecretName: "bootstrap" },
  infrastructureRef: { apiGroup: "infrastructure.cluster.x-k8s.io", kind: "AWSMachine", name: "machine" },
};

/** For each pool that lives in Kubernetes: its own object with `ready` of `size` nodes, and the machine of a node. */
export const POOL_OBJECTS = {
  deckhouse: {
    types: [types.NODE_GROUPS, types.DECKHOUSE_MACHINES],
    pool: (name: string, size: number, ready: number) =>
      object(
        types.NODE_GROUPS,
        { name },
        { spec: { nodeType: "CloudEphemeral" }, status: { desired: size, nodes: ready, ready } },
      ),
    machine: (_group: string, node: string) =>
      object(types.DECKHOUSE_MACHINES, {
        namespace: "d8-cloud-instance-manager",
        name: `m-${node}`,
        labels: { node },
        finalizers: FINALIZERS,
      }),
  },
  karpenter: {
    types: [types.NODE_POOLS, types.NODE_CLAIMS],
    pool: (name: string, size: number) =>
      object(
        types.NODE_POOLS,
        { name },
        { spec: { replicas: size, template: { spec: CLAIM } }, status: { conditions: conditions("Ready") } },
      ),
    machine: (group: string, node: string) =>
      object(
        types.NODE_CLAIMS,
        { name: `m-${node}`, labels: { "karpenter.sh/nodepool": group }, finalizers: FINALIZERS },
        {
          spec: CLAIM,
          status: {
            nodeName: node,
            providerID: providerId(`i-${node}`),
            conditions: conditions("Launched", "Registered", "Initialized"),
          },
        },
      ),
  },
  clusterApi: {
    types: [types.MACHINE_DEPLOYMENTS, types.CAPI_MACHINES],
    pool: (name: string, size: number, ready: number) =>
      object(
        types.MACHINE_DEPLOYMENTS,
        { namespace: "capi", name },
        {
          spec: {
            clusterName: "prod",
            replicas: size,
            selector: { matchLabels: { name } },
            template: { spec: CAPI_MACHINE },
          },
          status: {
            observedGeneration: 1,
            replicas: size,
            readyReplicas: ready,
            availableReplicas: ready,
            upToDateReplicas: size,
          },
        },
      ),
    machine: (group: string, node: string) =>
      object(
        types.CAPI_MACHINES,
        {
          namespace: "capi",
          name: `m-${node}`,
          labels: { "cluster.x-k8s.io/deployment-name": group },
          finalizers: FINALIZERS,
        },
        { spec: { ...CAPI_MACHINE, providerID: providerId(`i-${node}`) }, status: { nodeRef: { name: node } } },
      ),
  },
} as const;

export const isInKubernetes = (kind: PoolKind): kind is keyof typeof POOL_OBJECTS => kind in POOL_OBJECTS;

/** The group's entry in `podless.yaml`. */
export const groupEntry = (kind: PoolKind, name: string) => ({ [kind]: kind === "clusterApi" ? `capi/${name}` : name });

export function guardTemplate(name: string, url: string, metric: object = {}) {
  const metrics = [
    { name: "errors", successCondition: "result == 0", provider: { web: { url, jsonPath: "{$.errors}" } }, ...metric },
  ];
  return {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AnalysisTemplate",
    metadata: { namespace: "shop", name },
    spec: { metrics },
  };
}
