import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { amountOf } from "../../../shared/base/quantity.ts";
import { HOUR, MINUTE } from "../../../shared/base/time.ts";
import { MI, seriesOf, type PodHistory } from "../../functions/recommender/history.ts";
import { runCli } from "../../lab/cli.ts";
import { startHttpServer } from "../../lab/http-server.ts";
import { lacks } from "../../lab/programs.ts";
import { startPrometheus, type Prometheus } from "../../lab/prometheus.ts";
import { seeded } from "../../simulation/clock.ts";

const END = Math.floor(Date.now() / MINUTE) * MINUTE - 20 * MINUTE;
const random = seeded(9);
/** Skewed, as real use is. */
const noisy = (scale: number) => () => scale * Math.exp(2 * random() * random());
const lasting = (hours: number, endedHoursAgo = 0) => ({
  from: END - (hours + endedHoursAgo) * HOUR,
  to: END - endedHoursAgo * HOUR,
});
const steady = { cpu: () => 0.02, memory: () => 100 * MI, ...lasting(2) };
const ci = { label_ci_openshift_io_metadata_org: "o", label_ci_openshift_io_metadata_target: "unit" };

const PODS: PodHistory[] = [
  ...[lasting(20, 10), lasting(12), lasting(12)].map((times, index) => ({
    pod: `checkout-${index}`,
    owner: `ReplicaSet/checkout-${index === 0 ? "5d8f7" : "6c9b4"}`,
    cpu: noisy(0.3 + index / 5),
    memory: noisy(300 * MI),
    requests: { cpu: index === 0 ? 0.2 : 0.1, memory: 8192 * MI },
    ...times,
  })),
  { pod: "db-0", owner: "StatefulSet/db", ...steady, memoryLimit: 1000 * MI, oomKilled: true },
  {
    pod: "mesh-0",
    owner: "DaemonSet/mesh",
    ...steady,
    isInit: true,
    requests: { cpu: 0.025 },
    memoryLimit: 200 * MI,
    oomKilled: true,
  },
  ...[
    { ...lasting(1, 1.1), requests: { cpu: 2 }, memoryLimit: 1000 * MI, oomKilled: true },
    { from: END - HOUR, to: END + 20 * MINUTE, requests: { cpu: 0.025 }, memoryLimit: 4000 * MI },
  ].map((own) => ({ pod: "queue-0", owner: "StatefulSet/queue", stateEvery: 1, ...steady, ...own })),
  { pod: "canary-0", owner: "ReplicaSet/canary-5d8f7", ...steady },
  { pod: "report-1", owner: "Job/report-29000001", ...steady, ...lasting(0.3, 5) },
  { pod: "report-2", owner: "Job/report-29000002", ...steady, ...lasting(0.3, 1) },
  { pod: "once-0", owner: "Job/once", ...steady, ...lasting(0.1) },
  { pod: "db-0", namespace: "billing", owner: "StatefulSet/db", ...steady, memory: () => 200 * MI },
  ...["ci-op-1", "ci-op-2"].map((namespace) => ({ pod: "unit", namespace, labels: ci, ...steady, ...lasting(0.1) })),
];

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  template:
    spec:
      containers:
        - name: app
          resources: {requests: {cpu: 10m, memory: 1Gi}, limits: {cpu: 4, memory: 1Gi}}
`;

const json = async (args: string[]) => {
  const { code, stdout, stderr } = await runCli([...args, "-o", "json"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
};

describe.skipIf(lacks("prometheus"))("with nothing but a real Prometheus", () => {
  let prometheus: Prometheus;
  beforeAll(async () => {
    const rollout = { namespace: "shop", owner_kind: "Rollout", owner_name: "canary" };
    const history = [
      ...PODS.flatMap(seriesOf),
      { name: "kube_replicaset_owner", labels: rollout, samples: [[END, 1] as const] },
    ];
    prometheus = await startPrometheus({ history });
  });
  afterAll(() => prometheus.stop());

  /** Of every sample at that resolution, by sorting. */
  async function exact(expression: string, quantile: number, minutes = 1) {
    const series = await prometheus.query(`(${expression})[2d:${minutes}m]`);
    const values = series.flatMap(({ values }: any) => values.map(([, value]: any) => Number(value)));
    expect(values.length).toBeGreaterThan(2600 / minutes);
    return values.sort((a: number, b: number) => a - b)[Math.floor(quantile * (values.length - 1))];
  }
  const numberOf = (text: string) => Number(amountOf(text)) / 1e9;
  const rowOf = (items: any[], name: string, resource: string, namespace = "shop") =>
    items.find((row) => row.name === name && row.resource === resource && row.namespace === namespace);

  it("podless recommend is within 2% of the exact quantile and peak, for each workload", async () => {
    const { items } = await json(["recommend", "--prometheus", prometheus.url]);
    const [cpu, memory] = [rowOf(items, "checkout", "cpu"), rowOf(items, "checkout", "memory")];
    const quantile = await exact('rate(container_cpu_usage_seconds_total{pod=~"checkout.*"}[3m])', 0.95, 3);
    const peak = await exact('container_memory_working_set_bytes{pod=~"checkout.*"}', 1);
    expect(Math.abs(numberOf(cpu.used) / quantile - 1)).toBeLessThan(0.02);
    expect(numberOf(memory.recommended)).toBe(Math.ceil((peak * 1.15) / MI) * MI);
    expect([cpu, memory]).toMatchObject([
      { kind: "Deployment", requested: "100m", fit: "starved" },
      { requested: "8Gi", fit: "over" },
    ]);
    expect(rowOf(items, "db", "memory")).toMatchObject({ used: "100Mi", recommended: "1200Mi", oomKilled: true });
    expect(rowOf(items, "db", "memory", "billing")).toMatchObject({ recommended: "230Mi", fit: "unset" });
    expect(rowOf(items, "canary", "cpu")).toMatchObject({ kind: "Rollout", recommended: "21m" });
    expect(rowOf(items, "report", "cpu")).toMatchObject({ kind: "CronJob", recommended: "21m" });
    expect(rowOf(items, "once", "cpu")).toMatchObject({ fit: "unknown" });
    expect(rowOf(items, "mesh", "cpu")).toMatchObject({ requested: "25m", fit: "ok" });
    expect(rowOf(items, "mesh", "memory")).toMatchObject({ recommended: "300Mi", oomKilled: true });
    // One name, two pods: the first was killed, and the second is there now.
    expect(rowOf(items, "queue", "cpu")).toMatchObject({ requested: "25m" });
    expect(rowOf(items, "queue", "memory")).toMatchObject({ recommended: "1200Mi" });
    expect(items).toHaveLength(16);
  });

  it("the ci profile takes memory's quantile, and joins a job's runs in different namespaces", async () => {
    const { items } = await json(["recommend", "--prometheus", prometheus.url, "--profile", "ci", "--history", "2d"]);
    const quantile = await exact('container_memory_working_set_bytes{pod=~"checkout.*"}', 0.8);
    expect(Math.abs(numberOf(rowOf(items, "checkout", "memory").recommended) / quantile - 1)).toBeLessThan(0.02);
    expect(rowOf(items, "o/unit/unit", "cpu", "-")).toMatchObject({ recommended: "20m" });
  });

  it("podless recommend prints one namespace as CSV, and exits 3 for one that is misspelt", async () => {
    const flags = ["recommend", "--prometheus", prometheus.url, "--history", "6h", "-o", "csv", "-n"];
    const [billing, empty] = await Promise.all([runCli([...flags, "billing"]), runCli([...flags, "shpo"])]);
    // Whether there is a backtest depends on where the periods' ends fall today.
    expect(billing.stdout.replaceAll(",,1,", ",0,1,").split("\n").slice(1)).toEqual([
      "billing,StatefulSet,db,app,cpu,cores,,0.02,0.021,unset,false,0.02,0,1,0.025",
      `billing,StatefulSet,db,app,memory,bytes,,${200 * MI},${230 * MI},unset,false,${200 * MI},0,1,${232 * MI}`,
      "",
    ]);
    expect(empty).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('no pod in the namespace "shpo". Did you mean "shop"?'),
    });
  });

  it("podless admit sizes a Deployment's pod by its measured use, and says why", async () => {
    const { stdout } = await runCli(["admit", "-f", "-", "--prometheus", prometheus.url, "--history", "6h"], {
      input: DEPLOYMENT,
    });
    expect(stdout).toMatch(/app +cpu request +10m +\d{4}m +recommended/);
    expect(stdout).toMatch(/app +memory request +1Gi +1Gi +2\d{3}Mi is recommended, but held by the container's limit/);
    expect(stdout).toContain("over ten times as much");
  });
});

describe("with no Prometheus", () => {
  it("podless recommend says how to name one", async () => {
    expect(await runCli(["recommend"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--prometheus URL") });
  });

  it("podless recommend fails at its first query if the address is something else", async () => {
    const other = await startHttpServer(() => ({ status: 404, body: "not here" }));
    const outcome = await runCli(["recommend", "--prometheus", other.url]).finally(() => other.stop());
    expect(outcome).toMatchObject({ code: 4, stderr: expect.stringContaining("cannot query Prometheus") });
    expect(other.requests).toHaveLength(1);
  });
});
