import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { HOUR, MINUTE } from "../../shared/base/time.ts";
import { MI, seriesOf } from "../functions/recommender/history.ts";
import { loopbackCertificate } from "../lab/certificates.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFile } from "../lab/folders.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { ref } from "../lab/kubernetes.ts";
import { remoteWriteBody } from "../lab/remote-write.ts";
import { type Serve, startServe } from "../peers/serve.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";
import { deployPrometheus } from "./prometheus.ts";

/** No DNS knows this name, so only the API server's service proxy leads there. */
const PROMETHEUS = "http://prometheus.monitoring:9090";

let kube: Cluster;
let serve: Serve;

beforeAll(async () => {
  kube = await startCluster({ namespaces: ["shop", "monitoring"] });
  await kube.patch(ref("v1", "Namespace", "shop"), { metadata: { labels: { "podless.dev/enabled": "true" } } });
  await loadUsage(await deployPrometheus(kube));
  const podScaler = { mode: "enforce", history: "6h", prometheus: { address: PROMETHEUS } };
  const lab = { namespaces: ["shop"], egress: [PROMETHEUS], analysis: {}, podScaler };
  serve = await startServe(kube, { config: { clusters: { lab } } });
});
afterEach(async () => expect(await serve.refusals()).toEqual([]));
afterAll(async () => {
  await serve.stop();
  await kube.stop();
});

/** Has Prometheus know that the Deployment shop/web uses a quarter of a core. */
async function loadUsage(url: string) {
  const use = { cpu: () => 0.25, memory: () => 200 * MI, from: Date.now() - HOUR, to: Date.now() - 10 * MINUTE };
  const body = remoteWriteBody(seriesOf({ pod: "web-0", owner: "ReplicaSet/web-6c9b4", ...use }));
  expect((await fetch(`${url}/api/v1/write`, { method: "POST", body })).status).toBe(204);
}

async function analyze(name: string, metric: object) {
  const run = {
    ...ref("argoproj.io/v1alpha1", "AnalysisRun", `shop/${name}`),
    spec: { metrics: [{ name, ...metric }] },
  };
  const { code, stdout, stderr } = await serve.cli(
    "analyze",
    scratchFile("run.json", run),
    "--cluster=lab",
    "-o",
    "json",
  );
  if (!stdout) throw new Error(stderr);
  return { code, measurement: JSON.parse(stdout).status.metricResults[0].measurements.at(-1) };
}

describe.concurrent("a Job metric", () => {
  it.each([
    ["passes", { command: ["true"] }, 0, "Successful", undefined],
    ["fails", { command: ["false"] }, 1, "Failed", undefined],
    ["has-no-image", { image: `${BUSYBOX}-missing` }, 3, "Inconclusive", /ErrImagePull|ImagePullBackOff/],
  ])("that %s", async (name, container, code, phase, message) => {
    const spec = { restartPolicy: "Never", containers: [{ name: "check", image: BUSYBOX, ...container }] };
    expect(await analyze(name, { provider: { job: { spec: { backoffLimit: 0, template: { spec } } } } })).toMatchObject(
      {
        code,
        measurement: { phase, ...(message && { message: expect.stringMatching(message) }) },
      },
    );
  });
});

it("measures with a Prometheus in a pod, through the service proxy", async () => {
  const query = "max(max_over_time(container_memory_working_set_bytes[1h])) / 2^20";
  const provider = { prometheus: { address: PROMETHEUS, query } };
  expect(await analyze("memory", { successCondition: "result[0] < 100", provider })).toMatchObject({
    code: 1,
    measurement: { phase: "Failed", value: "[200]" },
  });
  expect(await kube.calls({ user: serve.user, resource: "services", subresource: "proxy" })).not.toEqual([]);
});

it("raises the requests of a Deployment's pod, and the kubelet gives it that share of the CPU", async () => {
  await installWebhooks();
  await eventually(() => serve.events().some((event) => event["detail-type"] === "RecommendationRun Successful"));
  const labels = { app: "web" };
  const command = ["sh", "-c", "cat /sys/fs/cgroup/cpu/cpu.shares; sleep 3600"];
  const containers = [
    { name: "app", image: BUSYBOX, command, resources: { requests: { cpu: "10m", memory: "64Mi" } } },
  ];
  await kube.apply({
    ...ref("apps/v1", "Deployment", "shop/web"),
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  });

  // A call that is slow on a busy machine lets the pod through unchanged, so such a pod is replaced.
  const { metadata, spec } = await eventually(async () => {
    const pod = (await kube.list("v1", "Pod", "shop")).find((each) => each.metadata.labels.app === "web");
    if (pod.spec.containers[0].resources.requests.cpu !== "10m") return pod;
    await kube.delete(pod);
    return false;
  });
  const { cpu, memory } = spec.containers[0].resources.requests;
  expect([cpu, memory]).toEqual([expect.stringMatching(/^2(59|6[0-5])m$/), expect.stringMatching(/^2\d\dMi$/)]);
  const shares = await eventually(
    async () => (await kube.kubectl(["logs", "-n", "shop", metadata.name])).stdout || false,
  );
  expect(Number(shares)).toBe(Math.floor(parseInt(cpu) * 1.024));
});

/** Applies the printed webhooks, with TLS in front of `serve`. */
async function installWebhooks() {
  const tls = await loopbackCertificate();
  const gateway = await startHttpServer(
    async ({ method, target, body }) => {
      const reply = await fetch(serve.url + target, { method, body, headers: { "content-type": "application/json" } });
      return { status: reply.status, json: await reply.json() };
    },
    { tls },
  );
  onTestFinished(() => gateway.stop());
  const flags = [`--config=${serve.configFile}`, `--hook-url=${gateway.url}`, `--hook-ca=${tls.caFile}`];
  const { code, stdout, stderr } = await serve.cli("manifests", "--only=webhooks", ...flags);
  expect(code, stderr).toBe(0);
  await kube.apply(stdout);
}
