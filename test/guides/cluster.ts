import { programPath } from "../lab/programs.ts";
import { BUSYBOX, type Cluster } from "../nodes/cluster.ts";

/** What a reader has who is the administrator of this cluster. Its nodes have one image. */
export async function readerOf(kube: Cluster, replace = {}) {
  const context = (await kube.kubectl(["config", "current-context"])).stdout.trim();
  return {
    env: { KUBECONFIG: kube.kubeconfig.file },
    programs: { kubectl: await programPath("kubectl") },
    replace: { "my-context": context, "nginx:1.27": BUSYBOX, ...replace },
  };
}
