import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { checkContext } from "../../../../cli/configuration.ts";
import { recommenderReconciler } from "../../../../functions/recommender/reconciler.ts";
import { configSchema } from "../../../../shared/config/config.ts";
import { DAY, HOUR, MINUTE } from "../../../../shared/base/time.ts";
import { MI, seriesOf, type PodHistory } from "../../../functions/recommender/history.ts";
import { start, succeed } from "../../../lab/child.ts";
import { runCli } from "../../../lab/cli.ts";
import { scratchFile, scratchFolder } from "../../../lab/folders.ts";
import { startHttpServer } from "../../../lab/http-server.ts";
import { freePort } from "../../../lab/ports.ts";
import { lacks, lacksDebian } from "../../../lab/programs.ts";
import { startPrometheus, type Prometheus, type Series } from "../../../lab/prometheus.ts";
import { remoteWriteBody } from "../../../lab/remote-write.ts";
import { connectTo, FakeCluster } from "../../../simulation/fake-cluster.ts";
import { repository } from "./repository.ts";

const NOW = Math.floor(Date.now() / MINUTE) * MINUTE;
const KILLED_AT = "kube_pod_container_status_last_terminated_timestamp";
const RESTARTS = "kube_pod_container_status_restarts_total";

function pod(name: string, more: Partial<PodHistory> = {}): Series[] {
  const usage = { cpu: () => 0.2, memory: () => 300 * MI, requests: { cpu: 2, memory: 512 * MI }, stateEvery: 1 };
  return seriesOf({
    pod: `${name}-0`,
    owner: `ReplicaSet/${name}-5d8f7`,
    from: NOW - 26 * HOUR,
    to: NOW + HOUR,
    ...usage,
    ...more,
  });
}
const killed = (state: Record<string, number>) => ({
  namespace: "kills",
  oomKilled: true,
  memoryLimit: 4096 * MI,
  state,
});
const labelled = (all: Series[], labels: object) =>
  all.map((one) => ({ ...one, labels: { ...one.labels, ...labels } }));
const autoscaler = (name: string, labels: object): Series => ({
  name: `kube_horizontalpodautoscaler_${name}`,
  labels: { namespace: "shop", horizontalpodautoscaler: "one", ...labels },
  samples: Array.from({ length: 120 }, (_, minute) => [NOW - HOUR + minute * MINUTE, 1] as const),
});

const HISTORY = [
  ...pod("web"),
  ...pod("web", { pod: "web-1" }),
  ...pod("scaled"),
  autoscaler("info", { scaletargetref_kind: "Deployment", scaletargetref_name: "scaled" }),
  autoscaler("spec_target_metric", { metric_name: "cpu" }),
  ...pod("throttled", { throttled: true }),
  ...pod("new", { from: NOW - 3 * HOUR }),
  ...pod("long-ago", killed({ [KILLED_AT]: (NOW - 60 * DAY) / 1000 })),
  ...pod("no-restart-since", killed({ [RESTARTS]: 1 })),
  ...pod("lately", killed({ [KILLED_AT]: (NOW - HOUR) / 1000 })),
  ...pod("nightly", { namespace: "batch", cpu: (minute) => (minute % 1440 >= 1200 ? 6 : 1.2) }),
  ...labelled(pod("web", { namespace: "both" }), { cluster: "prod" }),
  ...labelled(pod("web", { namespace: "both", memory: () => 8000 * MI }), { cluster: "dev" }),
];

const manifest = (name: string, cpu = "2", memory = "512Mi") => `apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}, namespace: shop}
spec:
  template:
    spec:
      containers:
        - name: app
          resources:
            requests:
              cpu: "${cpu}" # a guess
              memory: ${memory}
`;
const FILES = Object.fromEntries(["web", "scaled", "throttled", "new"].map((name) => [`${name}.yaml`, manifest(name)]));

describe.skipIf(lacks("prometheus"))("podless recommend, with a real Prometheus,", () => {
  let prometheus: Prometheus;
  beforeAll(async () => {
    prometheus = await startPrometheus({ history: HISTORY });
  });
  afterAll(() => prometheus.stop());

  const recommend = (flags: string, cwd = scratchFolder()) =>
    runCli(["recommend", "--prometheus", prometheus.url, "--history=1d", ...flags.split(" ")], { cwd });
  const rows = async (flags: string): Promise<any[]> => JSON.parse((await recommend(`${flags} -o json`)).stdout).items;

  it("lowers what is safe to lower, says why it leaves the rest, and then has nothing to change", async () => {
    const repo = repository(FILES);
    const { code, stdout } = await recommend("-n shop --write . --cpu-price 0.04 --memory-price 0.005", repo.root);
    expect(code).toBe(0);
    expect(Object.keys(FILES).map(repo.text)).toEqual([
      manifest("web", "1", "352Mi"),
      manifest("scaled", "2", "352Mi"),
      manifest("throttled", "2", "352Mi"),
      manifest("new"),
    ]);
    expect(stdout).toMatch(/Deployment\/web +app +cpu +2 +1 +web.yaml:11 +one run lowers it no further/);
    expect(stdout).toMatch(/scaled +app +cpu +an autoscaler scales on it/);
    expect(stdout).toMatch(/throttled +app +cpu +it was lately throttled/);
    expect(stdout).toMatch(/new +app +cpu +it has too little history/);
    expect(stdout).toContain("frees 2 cores and 0.63 GiB, and adds 0 cores and 0 GiB, which saves 60.68 a month");
    expect((await recommend("-n shop --write .", repo.root)).stdout).toContain("There is nothing to change.");
  });

  it("names the flag whose address is missing", async () => {
    const { code, stderr } = await runCli(["recommend", "--prometheus", "-n", "shop"]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/--prometheus.*is that set/)]);
  });

  it("prints with --dry-run a diff that git applies, and a pull request's body", async () => {
    const repo = repository(FILES);
    const { stdout } = await recommend("-n shop --write . --dry-run --markdown body.md", repo.root);
    expect(repo.text("web.yaml")).toBe(manifest("web"));
    await succeed("git", ["apply"], { cwd: repo.root, input: stdout });
    expect(repo.text("web.yaml")).toBe(manifest("web", "1", "352Mi"));
    expect(readFileSync(join(repo.root, "body.md"), "utf8")).toMatch(
      /`shop\/Deployment\/web` \| `app` \| cpu \| 2 \| \*\*1\*\* \| 200m/,
    );
  });

  it("counts only an OOM kill that is in the history", async () => {
    const memory = (await rows("-n kills --history=2h")).filter(({ resource }) => resource === "memory");
    expect(memory.map(({ name, recommended }) => `${name} ${recommended}`)).toEqual([
      "lately 4916Mi",
      "long-ago 345Mi",
      "no-restart-since 345Mi",
    ]);
  });

  it("shows a daily peak, and does not call its request oversized", async () => {
    expect((await rows("-n batch"))[0]).toMatchObject({ resource: "cpu", requested: "2", peak: "6", fit: "under" });
  });

  it("refuses to merge two clusters, as doctor does, until one is chosen", async () => {
    const message = 'the label "cluster" has the values "dev", "prod"';
    expect(await recommend("-n both")).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(await rows("-n both --prometheus-label cluster=prod")).toContainEqual(
      expect.objectContaining({ recommended: "345Mi" }),
    );

    const config = configSchema.parse({
      clusters: { prod: { podScaler: { prometheus: { address: prometheus.url } } } },
    });
    const context = checkContext(config, connectTo(new FakeCluster()), "prod");
    const [metrics] = await recommenderReconciler({ deployed: false, env: {}, secrets: [] }).doctor!("prod", context);
    expect(metrics).toMatchObject({ outcome: "failed", message: expect.stringContaining(message) });
  });

  it("prints YAML that podless admit takes", async () => {
    const file = scratchFile("r.yaml", (await recommend("-n shop -o yaml")).stdout);
    const input = `${manifest("web", "10m")}---\n${manifest("unknown", "10m")}`;
    const { stdout } = await runCli(["admit", "-f", "-", "--recommendations", file], { input });
    expect(stdout).toMatch(/app +cpu request +10m +2\d\dm +recommended\n[^]*unknown, in shop\nNothing would change/);
  });

  it("signs its queries with SigV4", async () => {
    const gateway = await startHttpServer(async ({ target, body }) => {
      const reply = await fetch(prometheus.url + target, { method: "POST", body: new URLSearchParams(body) });
      return { status: reply.status, json: await reply.json() };
    });
    onTestFinished(() => gateway.stop());
    const podScaler = { history: "2h", prometheus: { address: gateway.url, sigv4: { region: "eu-west-1" } } };
    const config = scratchFile("podless.yaml", { clusters: { prod: { podScaler } } });
    const env = { AWS_ACCESS_KEY_ID: "AKIDEXAMPLE", AWS_SECRET_ACCESS_KEY: "example" };
    expect(await runCli(["recommend", "--config", config, "-n", "batch"], { env })).toMatchObject({ code: 0 });
    for (const { headers } of gateway.requests) {
      expect(headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE\/\d{8}\/eu-west-1\/aps\//);
    }
  });

  it.each([
    ["--write nowhere", "nowhere: no such file or folder"],
    ["--write .", "there is no YAML or JSON file in ."],
    ["--dry-run", "goes with --write"],
    ["--cpu-price 0.04", "give both --cpu-price and --memory-price"],
    ["--max-step 50", "must be a fraction up to 1"],
  ])("refuses %s", async (flags, message) => {
    expect(await recommend(flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

const VICTORIA_METRICS = "/usr/bin/victoria-metrics";

it.skipIf(lacksDebian("victoria-metrics", VICTORIA_METRICS))(
  "reads in smaller windows what a real VictoriaMetrics refuses whole",
  async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    const flags = [`-httpListenAddr=${new URL(url).host}`, `-storageDataPath=${scratchFolder("victoria")}`];
    const server = start(VICTORIA_METRICS, [...flags, "-search.disableCache", "-search.maxSamplesPerSeries=800"]);
    onTestFinished(async () => {
      await server.stop();
    });
    const ask = (query: string) => fetch(`${url}/api/v1/query?${new URLSearchParams({ query })}`);
    await server.until(async () => (await ask("1")).ok);
    await fetch(`${url}/api/v1/write`, { method: "POST", body: remoteWriteBody(pod("web", { to: NOW })) });
    await server.until(async () => {
      await fetch(`${url}/internal/force_flush`);
      return (await ask("max_over_time(container_memory_working_set_bytes[1d])")).status === 422;
    });

    const { stdout, stderr } = await runCli(["recommend", "--prometheus", url, "--history=1d", "-o", "json"]);
    expect(JSON.parse(stdout).items, stderr).toMatchObject([
      { resource: "cpu", used: expect.stringMatching(/^(199|200)m$/) },
      { resource: "memory", recommended: "345Mi" },
    ]);
  },
);
