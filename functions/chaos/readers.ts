// The reads of pods, budgets and volumes that every fault makes. A reader caches for as long as one check lasts.

import * as z from "zod";
import type { DrillWorkload } from "../../shared/config/chaos.ts";
import type { Cluster, KubernetesObject, Resource } from "../../shared/kubernetes/cluster.ts";
import { JOBS, POD_DISRUPTION_BUDGETS, PODS } from "../../shared/kubernetes/resources.ts";
import type { ChaosCluster } from "./context.ts";
import { DAEMON_SETS, PERSISTENT_VOLUMES, REPLICA_SETS, STATEFUL_SETS } from "./resources.ts";
import { budgetOf, type DisruptionBudget } from "./rules/budgets.ts";
import type { Node } from "./rules/nodes.ts";
import { drainActionFor, isDaemon, isOfJob, podOf, podTitle, type DrainRule, type Pod } from "./rules/pods.ts";
import { nodeSelectorSchema, type NodeSelector } from "./rules/selectors.ts";

/** Pods as a drain sees them. Those that belong to their node, such as a DaemonSet's, are left out. */
export interface SortedPods {
  readonly toEvict: readonly Pod[];
  /** They tolerate the cordon, and so go only with the machine. */
  readonly staying: readonly Pod[];
  readonly terminating: readonly Pod[];
  /** Why some of the pods must not be evicted. */
  readonly protections: readonly string[];
}

type PodSorter = (pods: readonly Pod[], drainRules?: readonly DrainRule[]) => Promise<SortedPods>;

export function podSorter({ cluster, chaos: { evictEmptyDir }, context }: ChaosCluster): PodSorter {
  const ownerOf = ownerReader(cluster, (pod) => (isDaemon(pod) ? DAEMON_SETS : isOfJob(pod) ? JOBS : undefined));
  return async (pods, drainRules) => {
    const sorted = { evict: [] as Pod[], stay: [] as Pod[], await: [] as Pod[], leave: [] as Pod[] };
    const protections: string[] = [];
    for (const pod of pods.filter(({ finished }) => !finished)) {
      const action = drainActionFor(pod, { now: context.now(), evictEmptyDir, owner: await ownerOf(pod), drainRules });
      if (typeof action === "string") sorted[action].push(pod);
      else protections.push(`${podTitle(pod)} ${action.protection}`);
    }
    return { toEvict: sorted.evict, staying: sorted.stay, terminating: sorted.await, protections };
  };
}

/** Returns a function that reads a pod's controller, if `typeOf` gives its type. Each is read only once. */
function ownerReader(
  cluster: Cluster,
  typeOf: (pod: Pod) => Resource | undefined,
): (pod: Pod) => Promise<KubernetesObject | undefined> {
  const known = new Map<string, KubernetesObject | undefined>();
  return async (pod) => {
    const [{ namespace, controller }, type] = [pod, typeOf(pod)];
    if (!controller || !type) return undefined;
    if (!known.has(controller.uid)) {
      const object = await cluster.get(type, { namespace, name: controller.name });
      known.set(controller.uid, object?.metadata.uid === controller.uid ? object : undefined);
    }
    return known.get(controller.uid);
  };
}

export async function fetchNodePods(cluster: Cluster, node: string): Promise<Pod[]> {
  const pods: Pod[] = [];
  for await (const object of cluster.list(PODS, { fieldSelector: `spec.nodeName=${node}` })) pods.push(podOf(object));
  return pods;
}

/** A workload's pods that have not finished. */
export async function fetchWorkloadPods(cluster: Cluster, { namespace, type, name }: DrillWorkload): Promise<Pod[]> {
  const ownerOf = ownerReader(cluster, ({ controller }) =>
    [REPLICA_SETS, STATEFUL_SETS].find(({ kind }) => kind === controller?.kind),
  );
  // Helm annotates what it installs, and a Deployment copies its annotations to its ReplicaSets.
  const belongs = async (pod: Pod): Promise<boolean> =>
    type === "release"
      ? (await ownerOf(pod))?.metadata.annotations?.["meta.helm.sh/release-name"] === name ||
        (pod.labels["app.kubernetes.io/instance"] === name && pod.workload !== undefined)
      : pod.workload === `${namespace}/${type}/${name}`;
  const pods: Pod[] = [];
  for await (const object of cluster.list(PODS, { namespace })) {
    const pod = podOf(object);
    if (!pod.finished && (await belongs(pod))) pods.push(pod);
  }
  return pods;
}

/** Returns a function that gives the budgets in the namespaces of some pods. */
export function budgetReader(cluster: Cluster): (pods: readonly Pod[]) => Promise<DisruptionBudget[]> {
  const known = new Map<string, DisruptionBudget[]>();
  return async (pods) => {
    const namespaces = [...new Set(pods.map(({ namespace }) => namespace))];
    for (const namespace of namespaces.filter((name) => !known.has(name))) {
      const budgets: DisruptionBudget[] = [];
      for await (const object of cluster.list(POD_DISRUPTION_BUDGETS, { namespace })) budgets.push(budgetOf(object));
      known.set(namespace, budgets);
    }
    return namespaces.flatMap((namespace) => known.get(namespace) ?? []);
  };
}

const volumeSchema = z.object({
  claimRef: z.object({ namespace: z.string().default(""), name: z.string().default("") }).optional(),
  nodeAffinity: z.object({ required: nodeSelectorSchema.optional() }).optional(),
});

/** A claimed PersistentVolume that only some nodes can reach. */
interface BoundVolume {
  readonly name: string;
  /** As `namespace/name`. */
  readonly claim: string;
  readonly nodes: NodeSelector;
}

export async function fetchBoundVolumes(cluster: Cluster): Promise<BoundVolume[]> {
  const volumes: BoundVolume[] = [];
  for await (const { metadata, spec } of cluster.list(PERSISTENT_VOLUMES)) {
    const { claimRef, nodeAffinity } = volumeSchema.parse(spec);
    // Before volumes had node affinity, the cloud providers said the same with a label.
    const [key, zones] =
      Object.entries(metadata.labels ?? {}).find(([name]) => name.endsWith("kubernetes.io/zone")) ?? [];
    const byLabel = key && zones && { matchExpressions: [{ key, operator: "In", values: zones.split("__") }] };
    const nodes = nodeAffinity?.required ?? (byLabel && nodeSelectorSchema.parse({ nodeSelectorTerms: [byLabel] }));
    if (claimRef && nodes)
      volumes.push({ name: metadata.name, claim: `${claimRef.namespace}/${claimRef.name}`, nodes });
  }
  return volumes;
}

/** Returns a function that names any local volume on a node. Removing the machine would lose its data. */
export function localVolumeFinder(volumes: readonly BoundVolume[]): (node: Node) => string | undefined {
  const byHome = new Map<string | undefined, string>();
  for (const { name, claim, nodes } of volumes) {
    const [first = [], ...others] = nodes.nodeSelectorTerms.map(soleValues);
    for (const home of first.filter((value) => others.every((values) => values.includes(value))))
      byHome.set(home, `${name} of the claim ${claim}`);
  }
  return ({ name, hostname }) => {
    const volume = byHome.get(name) ?? byHome.get(hostname);
    return volume && `node ${name} holds the local volume ${volume}`;
  };
}

/** Each storage driver has its own key for a node, so only the values are read. A zone's is no node's name. */
function soleValues({ matchExpressions, matchFields }: NodeSelector["nodeSelectorTerms"][number]): string[] {
  return [...matchExpressions, ...matchFields].flatMap(({ operator, values }) =>
    operator === "In" && values.length === 1 ? values : [],
  );
}
