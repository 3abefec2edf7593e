import { dirname } from "node:path";
import { succeed } from "../../lab/child.ts";
import { scratchFile } from "../../lab/folders.ts";
import { programPath } from "../../lab/programs.ts";
import { linkToBridge, type NodeAddresses, nodeNetwork, POD_RANGE } from "./network.ts";
import { BUSYBOX, BUSYBOX_ARCHIVE, DEBIAN_ENV, DEBIAN_ROOT, NODE_PROGRAMS } from "./programs.ts";
import { createSandbox, type Sandbox } from "./sandbox.ts";

/** containerd, the CNI plugins and the kubelet have these paths built in. */
const PRIVATE_FOLDERS = ["/run/containerd", "/run/netns", "/var/lib", "/var/log"];

/** The kubelet sets these unless it finds them set. It is shown plain files, so the kernel's stay as they are. */
const KUBELET_SYSCTLS = {
  "vm/overcommit_memory": 1,
  "vm/panic_on_oom": 0,
  "kernel/panic": 10,
  "kernel/panic_on_oops": 1,
  "kernel/keys/root_maxkeys": 1_000_000,
  "kernel/keys/root_maxbytes": 25_000_000,
};

const KUBELET_CONFIG = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  failCgroupV1: false,
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  resolvConf: "",
  volumePluginDir: "/var/lib/volume-plugins",
  // The image could not be pulled again.
  imageGCHighThresholdPercent: 100,
  evictionHard: { "memory.available": "100Mi" },
};

const KUBE_PROXY_FLAGS = [
  "--proxy-mode=nftables",
  `--cluster-cidr=${POD_RANGE}`,
  // Otherwise a reply between two pods of one node would need the kernel's bridge netfilter.
  "--masquerade-all",
  // These leave the machine's own settings alone.
  "--oom-score-adj=0",
  "--conntrack-max-per-core=0",
  "--conntrack-tcp-timeout-established=0",
  "--conntrack-tcp-timeout-close-wait=0",
];

/** containerd, a kubelet and kube-proxy in a sandbox. Stopping it is like switching the machine off. */
export async function startNode(node: NodeAddresses, kubeconfig: string) {
  const sandbox = await createSandbox(node.name, DEBIAN_ENV);
  await succeed("ip", linkToBridge(sandbox.pid), { env: DEBIAN_ENV });
  await sandbox.run(
    ...nodeNetwork(node),
    ...PRIVATE_FOLDERS.map((folder) => `mount --mkdir -t tmpfs tmpfs ${folder}`),
    ...Object.entries(KUBELET_SYSCTLS).map(
      ([name, value]) => `mount --bind -o ro ${scratchFile("sysctl", `${value}\n`)} /proc/sys/${name}`,
    ),
    "mount --make-rshared /",
  );
  await startContainerd(sandbox, node);
  const common = [`--kubeconfig=${kubeconfig}`];
  const kubeletFlags = [`--config=${scratchFile("kubelet.json", KUBELET_CONFIG)}`, `--node-ip=${node.address}`];
  const kubelet = sandbox.start(await programPath(NODE_PROGRAMS.kubelet), ...common, ...kubeletFlags);
  const kubeProxy = sandbox.start(await programPath(NODE_PROGRAMS.kubeProxy), ...common, ...KUBE_PROXY_FLAGS);
  await kubeProxy.printed(/Caches are synced.*service config/);
  return { ...node, kubelet, stop: () => sandbox.stop() };
}

async function startContainerd(sandbox: Sandbox, { podRange }: NodeAddresses) {
  const ipam = { type: "host-local", subnet: podRange, routes: [{ dst: "0.0.0.0/0" }] };
  const plugins = [{ type: "bridge", bridge: "pods", isGateway: true, hairpinMode: true, ipam }];
  const network = scratchFile("pods.conflist", { cniVersion: "1.0.0", name: "pods", plugins });
  const config = `
    version = 2
    # This one would create /opt/containerd.
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${BUSYBOX}"
    # Lowering a score takes a capability that root may lack in a container.
    restrict_oom_score_adj = true
    disable_apparmor = true
    cni = { bin_dir = "${DEBIAN_ROOT}/usr/lib/cni", conf_dir = "${dirname(network)}" }
  `;
  const containerd = sandbox.start("containerd", "--config", scratchFile("containerd.toml", config));
  await containerd.printed(/containerd successfully booted/);
  await sandbox.run(`ctr --namespace k8s.io images import '${BUSYBOX_ARCHIVE}'`);
}
