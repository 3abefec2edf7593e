import { PODS } from "../../../shared/cluster/resources.ts";
import { DAEMON_SETS } from "../resources.ts";
import { isDaemon, podOf, drainActionFor, type Pod } from "../rules/pods.ts";
import type { ChaosCluster } from "../site.ts";

/** Each is recorded in the run, which must stay within the store's limit. */
export const MAX_PODS = 300;

/** A node's pods as a drain sees them. Those that go with the node, such as a DaemonSet's, are left out. */
export interface NodePods {
  readonly toEvict: readonly Pod[];
  readonly terminating: readonly Pod[];
  /** Why the node cannot be drained. */
  readonly protections: readonly string[];
}

/** Reads nodes' pods afresh each time, and each DaemonSet once. */
export function nodePodsReader({ cluster, chaos, context }: ChaosCluster): (node: string) => Promise<NodePods> {
  const asked = new Set<string>();
  const daemonSets = new Set<string>();
  return async (node) => {
    const found = { toEvict: [] as Pod[], terminating: [] as Pod[], protections: [] as string[] };
    for await (const object of cluster.list(PODS, { fieldSelector: `spec.nodeName=${node}` })) {
      const pod = podOf(object);
      if (pod.controller && isDaemon(pod) && !asked.has(pod.controller.uid)) {
        asked.add(pod.controller.uid);
        const daemonSet = await cluster.get(DAEMON_SETS, { namespace: pod.namespace, name: pod.controller.name });
        if (daemonSet) daemonSets.add(daemonSet.metadata.uid);
      }
      const treatment = drainActionFor(pod, { now: context.now(), evictEmptyDir: chaos.evictEmptyDir, daemonSets });
      if (treatment === "evict") found.toEvict.push(pod);
      else if (treatment === "await") found.terminating.push(pod);
      else if (treatment !== "leave")
        found.protections.push(`pod ${pod.namespace}/${pod.name} ${treatment.protection}`);
    }
    if (found.toEvict.length > MAX_PODS) found.protections.push(`it has more than ${MAX_PODS} pods to move`);
    return found;
  };
}
