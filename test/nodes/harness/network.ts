/** The address at which nodes and pods reach the API server, and any server that a test starts on it. */
export const CONTROL_ADDRESS = "10.200.0.1";
export const POD_RANGE = "10.244.0.0/16";
const BRIDGE = "nodes";
const SERVICE_RANGE = "10.0.0.0/24";

export const NODES = [1, 2].map((number) => ({
  name: `node-${number}`,
  address: `10.200.0.1${number}`,
  podRange: `10.244.${number}.0/24`,
}));

export type NodeAddresses = (typeof NODES)[number];

/** Commands for where the tests run. From there, pods are reached by their node, and Services by the first node. */
export const CONTROL_NETWORK = [
  `ip link add ${BRIDGE} address 02:00:00:00:00:01 type bridge`,
  `ip address add ${CONTROL_ADDRESS}/24 dev ${BRIDGE}`,
  `ip link set ${BRIDGE} up`,
  ...NODES.map(({ podRange, address }) => `ip route add ${podRange} via ${address}`),
  `ip route add ${SERVICE_RANGE} via ${NODES[0]!.address}`,
];

/** The arguments of `ip` that give the network namespace of a process an `eth0` on the bridge. */
export function linkToBridge(pid: number): string[] {
  return `link add veth${pid} master ${BRIDGE} up type veth peer name eth0 netns ${pid}`.split(" ");
}

/** Commands for a node. There is no default route. */
export function nodeNetwork({ address }: NodeAddresses): string[] {
  return [
    `ip address add ${address}/24 dev eth0`,
    "ip link set eth0 up",
    ...[POD_RANGE, SERVICE_RANGE].map((range) => `ip route add ${range} via ${CONTROL_ADDRESS}`),
  ];
}
