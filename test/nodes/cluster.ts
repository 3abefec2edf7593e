import { start } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { type KubernetesOptions, ref, startKubernetes } from "../lab/kubernetes.ts";
import { programPath } from "../lab/programs.ts";
import { CONTROL_ADDRESS, type NodeAddresses, NODES } from "./harness/network.ts";
import { startNode } from "./harness/node.ts";
import { NODE_PROGRAMS } from "./harness/programs.ts";

export { BUSYBOX, NODE_PROGRAMS } from "./harness/programs.ts";

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** The lab's API server with all its controllers, a scheduler and two Ready nodes. One can run at a time. */
export async function startCluster(options: Omit<KubernetesOptions, "controllers" | "addressForNodes"> = {}) {
  const kube = await startKubernetes({ ...options, controllers: ["*"], addressForNodes: CONTROL_ADDRESS });
  const flags = [`--kubeconfig=${kube.componentKubeconfig}`, "--leader-elect=false", "--secure-port=0"];
  const scheduler = start(await programPath(NODE_PROGRAMS.scheduler), flags);

  async function startReadyNode(addresses: NodeAddresses) {
    const node = await startNode(addresses, kube.componentKubeconfig);
    await node.kubelet.until(async () => {
      const { spec, status } = await kube.get(ref("v1", "Node", node.name));
      return !spec.taints && status.conditions.some((each: any) => each.type === "Ready" && each.status === "True");
    }, `${node.name} to be Ready`);
    return node;
  }

  const nodes = await Promise.all(NODES.map(startReadyNode));

  /** Waits for each namespace's ServiceAccount too, without which no pod is admitted. */
  async function createNamespaces(...names: string[]) {
    await kube.createNamespaces(...names);
    for (const name of names)
      await eventually(async () => (await kube.get(ref("v1", "ServiceAccount", `${name}/default`))) !== undefined);
  }

  await createNamespaces("default", ...(options.namespaces ?? []));
  return {
    ...kube,
    nodes,
    createNamespaces,
    /** Switches a node off, deletes its Node, and starts one of another name at its addresses. */
    async replaceNode(name: string, replacement: string) {
      const index = nodes.findIndex((node) => node.name === name);
      await nodes[index]!.stop();
      await kube.delete(ref("v1", "Node", name));
      nodes[index] = await startReadyNode({ ...NODES[index]!, name: replacement });
    },
    async stop() {
      await Promise.all([scheduler.stop(), kube.stop(), ...nodes.map((node) => node.stop())]);
    },
  };
}
