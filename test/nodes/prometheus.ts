import { eventually } from "../lab/eventually.ts";
import { ref } from "../lab/kubernetes.ts";
import { programPath } from "../lab/programs.ts";
import { BUSYBOX, type Cluster } from "./cluster.ts";

/** A Prometheus in a pod of the namespace `monitoring`, which takes remote writes. Gives the address of its Service. */
export async function deployPrometheus(kube: Cluster, service = "prometheus") {
  const labels = { app: "prometheus" };
  const flags = ["--config.file=/dev/null", "--storage.tsdb.path=/tmp", "--web.enable-remote-write-receiver"];
  const container = { name: "server", image: BUSYBOX, command: ["/prometheus", ...flags] };
  const { spec } = await kube.apply([
    {
      ...ref("v1", "Pod", "monitoring/prometheus"),
      metadata: { namespace: "monitoring", name: "prometheus", labels },
      spec: {
        containers: [{ ...container, volumeMounts: [{ name: "program", mountPath: "/prometheus", readOnly: true }] }],
        volumes: [{ name: "program", hostPath: { path: await programPath("prometheus") } }],
      },
    },
    { ...ref("v1", "Service", `monitoring/${service}`), spec: { selector: labels, ports: [{ port: 9090 }] } },
  ]);
  const url = `http://${spec.clusterIP}:9090`;
  await eventually(async () => (await fetch(`${url}/-/ready`, { signal: AbortSignal.timeout(2000) })).ok);
  return url;
}
