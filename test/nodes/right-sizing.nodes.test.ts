// The usage is cAdvisor's own. kube-state-metrics has no build here, so its few series are made from the API's pods.
import { afterAll, beforeAll, expect, it } from "vitest";
import { amountOf } from "../../shared/base/quantity.ts";
import { SECOND } from "../../shared/base/time.ts";
import { numberOf } from "../../shared/right-sizing/amounts.ts";
import { repository } from "../cli/commands/recommend/repository.ts";
import { runCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { type HttpServer, startHttpServer } from "../lab/http-server.ts";
import { type Prometheus, startPrometheus } from "../lab/prometheus.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";

const SPIN = "while :; do :; done";
/** The recommender leaves the last two minutes to settle, so the scrapes are stored as if they were older. */
const AGED_BY = 150 * SECOND;

function workload(kind: "Deployment" | "Job", name: string, script: string, resources: object) {
  const labels = { app: name };
  const containers = [{ name: "app", image: BUSYBOX, command: ["sh", "-c", script], resources }];
  const spec =
    kind === "Job"
      ? { backoffLimit: 0, template: { spec: { containers, restartPolicy: "Never" } } }
      : { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
  return { apiVersion: kind === "Job" ? "batch/v1" : "apps/v1", kind, metadata: { namespace: "shop", name }, spec };
}

const WORKLOADS = [
  workload("Deployment", "busy", SPIN, { requests: { cpu: "10m", memory: "32Mi" }, limits: { cpu: "200m" } }),
  workload("Deployment", "idle", "sleep 3600", { requests: { cpu: "400m", memory: "256Mi" } }),
  workload("Job", "brief", `timeout 60 sh -c '${SPIN}'; true`, { requests: { cpu: "10m" }, limits: { cpu: "200m" } }),
  workload("Deployment", "killed", "sleep 45; exec dd if=/dev/zero of=/dev/null bs=200M", {
    requests: { memory: "32Mi" },
    limits: { memory: "64Mi" },
  }),
];

let kube: Cluster;
let exporter: HttpServer;
let prometheus: Prometheus;

beforeAll(async () => {
  kube = await startCluster({ namespaces: ["shop"] });
  exporter = await startHttpServer(async () => {
    const usage = kube.nodes.map(({ name }) => kube.request("GET", `/api/v1/nodes/${name}/proxy/metrics/cadvisor`));
    const lines = (await Promise.all(usage))
      .flatMap(({ body }): string[] => body.split("\n"))
      .filter((line) => /^container_(cpu|memory_working)\w+\{.*namespace="shop"/.test(line))
      .map((line) => line.replace(/\d+$/, (time) => String(Number(time) - AGED_BY)));
    const state = (await kube.list("v1", "Pod", "shop"))
      .flatMap(stateOf)
      .map((line) => `${line} ${Date.now() - AGED_BY}`);
    return { body: `${[...lines, ...state].join("\n")}\n` };
  });
  prometheus = await startPrometheus({ scrape: { kubelet: exporter.url }, scrapeInterval: "5s" });
});
afterAll(() => Promise.all([prometheus.stop(), exporter.stop(), kube.stop()]));

function stateOf({ metadata: { name, uid, ownerReferences }, spec, status }: any) {
  const line = (metric: string, labels: string, value = 1) =>
    `kube_pod_${metric}{namespace="shop",pod="${name}",uid="${uid}",${labels}} ${value}`;
  const { state, lastState } = status.containerStatuses?.[0] ?? {};
  return [
    line("owner", `owner_kind="${ownerReferences[0].kind}",owner_name="${ownerReferences[0].name}"`),
    ...Object.entries<Record<string, string>>(spec.containers[0].resources).flatMap(([group, amounts]) =>
      Object.entries(amounts).map(([resource, text]) =>
        line(`container_resource_${group}`, `container="app",resource="${resource}"`, numberOf(amountOf(text))),
      ),
    ),
    ...Object.entries({ terminated: state?.terminated, last_terminated: lastState?.terminated }).flatMap(
      ([which, end]) => (end ? line(`container_status_${which}_reason`, `container="app",reason="${end.reason}"`) : []),
    ),
  ];
}

/** What cAdvisor's counter says that a workload used, from its first sample to its last. */
async function meanCores(name: string) {
  const [{ values }] = await prometheus.query(
    `container_cpu_usage_seconds_total{pod=~"${name}.*",container="app"}[1h]`,
  );
  const [[from, first], [to, last]] = [values[0], values.at(-1)];
  return (last - first) / (to - from);
}

it("a busy, an idle, a short-lived and an OOM-killed workload each get the right request", async () => {
  await kube.apply(WORKLOADS);
  const hasSeries = async (query: string) => (await prometheus.query(query)).length > 0;
  await eventually(
    async () =>
      (await hasSeries(
        'count(count_over_time(container_cpu_usage_seconds_total{container="app",pod=~"(busy|idle).*"}[1h]) > 4) == 2',
      )) &&
      (await hasSeries('max_over_time(kube_pod_container_status_terminated_reason{pod=~"brief.*"}[1h])')) &&
      hasSeries('max_over_time(kube_pod_container_status_last_terminated_reason{reason="OOMKilled"}[1h])'),
    { what: "the Job's end and an OOM kill", timeoutMs: 240 * SECOND },
  );

  const lowering = { minimumHistory: "15s" };
  const podScaler = {
    prometheus: { address: prometheus.url },
    history: "1h",
    resolution: "15s",
    minimumData: "15s",
    lowering,
  };
  const repo = repository({
    "podless.yaml": JSON.stringify({ clusters: { lab: { podScaler } } }),
    ...Object.fromEntries(WORKLOADS.map((one) => [`apps/${one.metadata.name}.json`, JSON.stringify(one)])),
  });
  const recommend = async (...flags: string[]) => {
    const { code, stdout, stderr } = await runCli(["recommend", "-n", "shop", "-o", "json", ...flags], {
      cwd: repo.root,
    });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const { items } = await recommend();
  const row = (name: string, resource: string) =>
    items.find((one: any) => one.name === name && one.resource === resource);
  const cores = (text: string) => numberOf(amountOf(text));

  // A loaded machine gives a container less than its limit, so the truth is cAdvisor's counter and not 200m.
  for (const name of ["busy", "brief"]) {
    const { used, recommended } = row(name, "cpu");
    console.log(`${name} used ${(await meanCores(name)).toFixed(3)} cores, and ${recommended} is recommended`);
    expect(cores(used)).toBeGreaterThan(0.7 * (await meanCores(name)));
    expect(cores(used)).toBeLessThan(0.3);
    expect(row(name, "cpu").fit).toMatch(/starved|under/);
  }
  expect(row("idle", "cpu")).toMatchObject({ recommended: "10m", fit: "over" });
  expect(row("idle", "memory")).toMatchObject({ recommended: "32Mi", fit: "over" });
  expect(items[0]).toMatchObject({ name: "killed", resource: "memory", oomKilled: true, recommended: "164Mi" });

  await recommend("--write", "apps");
  const written = (name: string) =>
    JSON.parse(repo.text(`apps/${name}.json`)).spec.template.spec.containers[0].resources;
  expect(written("idle")).toEqual({ requests: { cpu: "200m", memory: "128Mi" } });
  expect(written("killed")).toEqual({ requests: { memory: "168Mi" }, limits: { memory: "168Mi" } });
  for (const name of ["busy", "brief"]) {
    expect(cores(written(name).requests.cpu)).toBeGreaterThan(0.7 * (await meanCores(name)));
  }
});
