import { scratchFolder } from "../lab/folders.ts";
import { freePort } from "../lab/ports.ts";
import type { Cluster } from "../nodes/cluster.ts";
import { startPeer } from "./peer.ts";

/** Flux's Helm and source controllers. Their CRDs must be installed. */
export async function startFlux(kube: Cluster) {
  const address = async () => `127.0.0.1:${await freePort()}`;
  const common = async () => ["--metrics-addr=0", `--health-addr=${await address()}`];
  const storage = await address();
  return [
    startPeer(kube, "helm-controller", [...(await common()), "--requeue-dependency=1s"]),
    startPeer(kube, "source-controller", [
      ...(await common()),
      `--storage-path=${scratchFolder("artifacts")}`,
      `--storage-addr=${storage}`,
      `--storage-adv-addr=${storage}`,
    ]),
  ];
}
