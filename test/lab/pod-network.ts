import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { scratchFile, scratchFolder } from "./folders.ts";
import type { Kubernetes } from "./kubernetes.ts";

/**
 * A Pod may not have a loopback address. So the API server is told to reach Pods through a tunnel, as it does on a
 * managed control plane, and the tunnel leads to `port` on loopback whatever it is asked for.
 */
export async function podNetwork(port: number) {
  const udsName = join(scratchFolder("tunnel"), "socket");
  const tunnel = createServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => undefined);
  });
  await once(tunnel.listen(udsName), "listening");
  const selection = { name: "cluster", connection: { proxyProtocol: "HTTPConnect", transport: { uds: { udsName } } } };
  const file = scratchFile("egress.json", {
    apiVersion: "apiserver.k8s.io/v1beta1",
    kind: "EgressSelectorConfiguration",
    egressSelections: [selection],
  });
  return { flag: `--egress-selector-config-file=${file}`, stop: () => tunnel.close() };
}

/** A Service on port 9090 with one ready Pod, which `podNetwork` stands in for. */
export async function createServiceWithPod(kube: Kubernetes, namespace: string, name: string) {
  const metadata = { name, namespace };
  const [ip, ports] = ["192.0.2.1", [{ port: 9090 }]];
  const object = (kind: string, rest: object) => ({ apiVersion: "v1", kind, metadata, ...rest });
  const created = await kube.create(object("Pod", { spec: { containers: [{ name: "main", image: "none" }] } }));
  await kube.patchStatus(created, { podIP: ip, podIPs: [{ ip }] });
  await kube.create(object("Service", { spec: { ports } }));
  // Older API servers read the first of these, and newer ones the second.
  const targetRef = { kind: "Pod", ...metadata };
  await kube.create(object("Endpoints", { subsets: [{ addresses: [{ ip, targetRef }], ports }] }));
  await kube.create({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { ...metadata, labels: { "kubernetes.io/service-name": metadata.name } },
    addressType: "IPv4",
    endpoints: [{ addresses: [ip], targetRef, conditions: { ready: true } }],
    ports,
  });
}
