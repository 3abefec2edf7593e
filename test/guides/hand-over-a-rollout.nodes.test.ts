import { setTimeout as sleep } from "node:timers/promises";
import { it, onTestFinished } from "vitest";
import { freePort } from "../lab/ports.ts";
import { remoteWriteBody } from "../lab/remote-write.ts";
import { type Cluster, startCluster } from "../nodes/cluster.ts";
import { deployPrometheus } from "../nodes/prometheus.ts";
import { lacksPeers, peerCrds, startPeer } from "../peers/peer.ts";
import { readerOf } from "./cluster.ts";
import { openGuide } from "./guide.ts";

const options = { skip: lacksPeers("rollouts-controller"), timeout: 900_000 };

it("Argo Rollouts promotes and aborts on our verdicts, as the guide shows", options, async () => {
  const kube = await startCluster({ namespaces: ["monitoring"], crds: peerCrds("rollouts-controller") });
  onTestFinished(() => kube.stop());
  const ports = [`--metricsPort=${await freePort()}`, `--healthzPort=${await freePort()}`];
  const flags = [`--kubeconfig=${kube.kubeconfig.file}`, "--leader-elect=false", ...ports];
  const argo = startPeer(kube, "rollouts-controller", flags);
  const done = new AbortController();
  const exporting = exportRestarts(kube, await deployPrometheus(kube, "kube-prometheus-stack-prometheus"), done.signal);
  onTestFinished(async () => {
    done.abort();
    await Promise.all([exporting, argo.stop()]);
  });

  // The number of restarts depends on the kubelet's back-off.
  await openGuide("hand-over-a-rollout", { ...(await readerOf(kube)), varies: [/(?<=was |Failed +)\d/g] }).follow();
});

/** Plays kube-state-metrics, for the one series that the guide asks for. */
async function exportRestarts(kube: Cluster, prometheus: string, signal: AbortSignal) {
  while (!signal.aborted) {
    const series = (await kube.list("v1", "Pod", "shop")).map(({ metadata: { name, namespace }, status }) => ({
      name: "kube_pod_container_status_restarts_total",
      labels: { namespace, pod: name },
      samples: [[Date.now(), status.containerStatuses?.[0].restartCount ?? 0] as [number, number]],
    }));
    if (series.length > 0) await fetch(`${prometheus}/api/v1/write`, { method: "POST", body: remoteWriteBody(series) });
    await sleep(2000);
  }
}
