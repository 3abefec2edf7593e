import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { DAY, HOUR, MINUTE } from "../../../../shared/base/time.ts";
import { runCli } from "../../../lab/cli.ts";
import { scratchFile } from "../../../lab/folders.ts";
import { startHttpServer } from "../../../lab/http-server.ts";
import { startKubernetes, type Kubernetes } from "../../../lab/kubernetes.ts";
import { createServiceWithPod, podNetwork } from "../../../lab/pod-network.ts";
import { freePort } from "../../../lab/ports.ts";
import { lacks } from "../../../lab/programs.ts";
import { startPrometheus, type Prometheus } from "../../../lab/prometheus.ts";
import { standInCrd, upstream } from "../../../lab/upstream.ts";
import { iso } from "../analyze/history.ts";
import { CONVENTIONS, END, historyOf, serviceOf, suggestAndJudge } from "./fortnight.ts";
import { EXPORTERS, requestHistory, restartHistory, type Service } from "./traffic.ts";

const TEMPLATE_CRD = upstream(
  "argo-rollouts/crds/analysis-template-crd.yaml",
  standInCrd({ apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisTemplate", status: false }),
);

describe.skipIf(lacks("prometheus", "kubernetes"))("podless suggest, on a real Prometheus", () => {
  let prometheus: Prometheus;
  let kube: Kubernetes;
  let pods: Awaited<ReturnType<typeof podNetwork>>;

  /** Two days and a bit, up to `END`, and an hour after it. */
  const brief = (name: string, more: Partial<Service> = {}): Service => ({
    ...serviceOf("istio"),
    namespace: "shop",
    name,
    pods: [`${name}-7d9f8b6c5d-x2k4p`, `${name}-7d9f8b6c5d-qm7zw`],
    from: END - 51 * HOUR,
    busiest: 200,
    quietest: 150,
    incidents: [],
    ...more,
  });
  const canary = (hash: string, more: Partial<Service>) =>
    brief("web", { pods: [`web-${hash}-x2k4p`], from: END + MINUTE, quietest: 100, ...more });

  beforeAll(async () => {
    prometheus = await startPrometheus();
    pods = await podNetwork(Number(new URL(prometheus.url).port));
    kube = await startKubernetes({
      namespaces: ["shop", "monitoring"],
      crds: [TEMPLATE_CRD],
      apiServerFlags: [pods.flag],
    });
    const neighbour = brief("web-api", { incidents: [{ kind: "crashes", from: 0, to: Infinity }], errorRate: 0.9 });
    await prometheus.load([
      ...[brief("web"), neighbour].flatMap((service) => historyOf("linkerd", service)),
      ...[
        canary("4444bbbb", {}),
        canary("5555cccc", { medianMs: 300 }),
        canary("6666dddd", { errorRate: 0.2 }),
      ].flatMap((service) => historyOf("linkerd", service)),
      ...historyOf("istio", brief("young", { from: END - 20 * HOUR })),
      ...requestHistory(EXPORTERS.istio, brief("idle", { busiest: 0.5, quietest: 0.1 })),
      ...requestHistory(EXPORTERS.istio, brief("slow", { medianMs: 20_000, busiest: 20, quietest: 20 })),
      ...restartHistory(brief("worker")),
    ]);
  });
  afterAll(async () => {
    await Promise.all([prometheus.stop(), kube.stop()]);
    pods.stop();
  });

  /** As `kubectl apply` would, with unknown fields refused. */
  async function isAccepted(template: string) {
    const path = "/apis/argoproj.io/v1alpha1/namespaces/shop/analysistemplates?dryRun=All&fieldValidation=Strict";
    const object = parse(template, { version: "1.1" });
    return (
      (await kube.request("POST", path, { ...object, metadata: { ...object.metadata, namespace: "shop" } })).status ===
      201
    );
  }

  it.each(CONVENTIONS)("writes a gate from a week of %s that does its job in the next week", async (convention) => {
    const service = serviceOf(convention);
    await prometheus.load(historyOf(convention, service));
    const { suggested, file, planted, missed, quietStarts, falseAlarms, passes } = await suggestAndJudge(
      prometheus.url,
      service,
    );

    expect(parse(suggested.stdout).spec.metrics).toHaveLength(4);
    expect(suggested.stderr).toMatch(/^error-rate .* \d+ of 1,007 starts, last at 20/m);
    expect(await runCli(["lint", "--strict", file])).toMatchObject({ code: 0, stdout: "" });
    expect(await isAccepted(suggested.stdout)).toBe(true);
    expect({ planted, missed }).toEqual({ planted: 8, missed: [] });
    expect(quietStarts).toBeGreaterThan(900);
    expect(falseAlarms).toBeLessThan(0.01);
    expect(passes).toBeGreaterThan(0.98);
  });

  const recent = ["-n", "shop", "--since", "50h", "--at", iso(END)];
  const suggest = (workload: string, ...flags: string[]) =>
    runCli(["suggest", workload, "--prometheus", prometheus.url, ...recent, ...flags]);
  const metricsOf = (template: string) => parse(template).spec.metrics.map(({ name }: any) => name);

  async function replay(template: string, at: number, ...args: string[]) {
    const flags = ["--at", iso(at), "-o", "json", ...args.flatMap((arg) => ["--arg", arg])];
    const { status } = JSON.parse((await runCli(["analyze", scratchFile("gate.yaml", template), ...flags])).stdout);
    const failed = status.metricResults.filter(({ phase }: any) => phase === "Failed").map(({ name }: any) => name);
    return [status.phase, ...failed];
  }

  it("counts nothing of a neighbour's, and writes a gate that cannot pass without data", async () => {
    const { stdout, stderr } = await suggest("deploy/web");
    expect(stderr).toMatch(/^error-rate +0(\.\d+)?% +1% +0 of/m);
    expect(stderr).toMatch(/^restarts +0 /m);
    expect(await replay(stdout, END - HOUR)).toEqual(["Successful"]);
    expect(await replay(stdout, END - 30 * DAY)).toEqual(["Inconclusive"]);
  });

  it("picks out a Rollout's canary, and compares it with the stable pods", async () => {
    const { stdout, stderr } = await suggest("rollout/web", "--canary");
    expect(stderr).toMatch(/^latency-over-stable .* 0 of \d+ starts/m);
    expect(await runCli(["lint", "--strict", "-"], { input: stdout })).toMatchObject({ code: 0, stdout: "" });
    expect(await isAccepted(stdout)).toBe(true);

    // The fixed thresholds are put out of reach, so that only a comparison can fail.
    const lax = ["stable-hash=7d9f8b6c5d", "max-error-rate=1", "max-latency-p95-ms=9999", "max-restarts=9"];
    const verdict = (hash: string) => replay(stdout, END + 5 * MINUTE, `canary-hash=${hash}`, ...lax);
    expect(await verdict("4444bbbb")).toEqual(["Successful"]);
    expect(await verdict("5555cccc")).toEqual(["Failed", "latency-over-stable"]);
    expect(await verdict("6666dddd")).toEqual(["Failed", "error-rate-over-stable"]);
    expect(await verdict("7777ffff")).toEqual(["Inconclusive"]);
  });

  it.each<[string, string[], RegExp]>([
    ["deployment/wob", [], /Linkerd: response_total is there, but not with .*pod=~"wob-[^]*kube-state-metrics: /],
    ["deployment/web", ["--label", 'cluster=x"y'], /but not with .*cluster="x\\"y"/],
    ["deployment/young", [], /error-rate is left out: it has (19|20)\.\d hours of data[^]*restarts is left out/],
    ["deployment/idle", [], /error-rate is left out.* fewer than 10 requests/],
  ])("writes no gate for %s %j, and says what it found", async (workload, flags, said) => {
    expect(await suggest(workload, ...flags)).toMatchObject({
      code: 3,
      stdout: "",
      stderr: expect.stringMatching(said),
    });
  });

  it("leaves out a latency that its histogram could never show to be too high", async () => {
    const { stdout, stderr } = await suggest("deployment/slow");
    expect(metricsOf(stdout)).toEqual(["error-rate"]);
    expect(stderr).toContain("latency-p95-ms is left out: it usually reaches 10000 ms");
  });

  it("prints a Verification around the gate", async () => {
    const { stdout } = await suggest("deployment/worker", "--print", "verification");
    const [verification, template] = parseAllDocuments(stdout).map((document) => document.toJS());
    expect(verification.spec.steps[1].analysis.templates).toEqual([{ templateName: template.metadata.name }]);
    expect(await runCli(["lint", "--strict", "-"], { input: stdout })).toMatchObject({ code: 0, stdout: "" });
  });

  it("sends credentials, and writes only the name of a Secret for them", async () => {
    const proxy = await startHttpServer(async ({ target, body }) => {
      const reply = await fetch(prometheus.url + target, { method: "POST", body: new URLSearchParams(body) });
      return { json: await reply.json() };
    });
    const address = proxy.url.replace("//", "//me:hunter2@");
    const flags = ["--prometheus", address, "--header", "X-Scope-OrgID=shop", ...recent];
    const { stdout, stderr } = await runCli(["suggest", "deployment/worker", ...flags]).finally(() => proxy.stop());
    const token = btoa("me:hunter2");
    const sent = proxy.requests.map(({ headers }) => `${headers.authorization} ${String(headers["x-scope-orgid"])}`);
    expect(new Set(sent)).toEqual(new Set([`Basic ${token} shop`]));
    expect(stdout + stderr).not.toMatch(new RegExp(`hunter2|${token}`));
    expect(stderr).toContain('Create the Secret "prometheus-credentials"');
    expect(await isAccepted(stdout)).toBe(true);
  });

  it("finds the Prometheus of a cluster, and goes on past one that does not answer", async () => {
    const inCluster = () => runCli(["suggest", "deployment/worker", ...recent, "--kubeconfig", kube.kubeconfig.file]);
    expect(await inCluster()).toMatchObject({ code: 2, stderr: expect.stringContaining("looks like a Prometheus") });

    await createServiceWithPod(kube, "monitoring", "stack-prometheus");
    await createServiceWithPod(kube, "monitoring", "prometheus-node-exporter");
    const idle = { metadata: { name: "thanos-query", namespace: "monitoring" }, spec: { ports: [{ port: 9090 }] } };
    await kube.create({ apiVersion: "v1", kind: "Service", ...idle });
    const { stdout, stderr } = await inCluster();
    expect(stderr).toMatch(/thanos-query.monitoring.svc:9090[^]*this gate looks only at restarts/);
    expect(parse(stdout).spec.args[0].value).toBe("http://stack-prometheus.monitoring.svc:9090");
    expect(metricsOf(stdout)).toEqual(["restarts", "oom-kills"]);
  });

  it("is an Error if Prometheus cannot be reached", async () => {
    const flags = ["-n", "shop", "--prometheus", `http://127.0.0.1:${await freePort()}`];
    expect(await runCli(["suggest", "deployment/web", ...flags])).toMatchObject({ code: 4, stdout: "" });
  });

  it.each([
    [["web", "-n", "shop"], "is not TYPE/NAME"],
    [['deployment/web"}', "-n", "shop"], "cannot be the name of a Deployment"],
    [["deployment/web", "-n", "sh|op"], "-n: must be"],
    [["deployment/web", "-n", "shop", "--service", ".*"], "--service: must be"],
    [["deployment/web"], "namespace with -n"],
    [["deployment/web", "-n", "shop"], "with --prometheus"],
    [["deployment/web", "-n", "shop", "--prometheus", "prometheus:9090"], "starts with http://"],
    [["deployment/web", "-n", "shop", "--canary"], "is for a Rollout"],
    [["deployment/web", "-n", "shop", "--since", "400d"], "limit of 90d"],
  ])("refuses %j", async (args, said) => {
    expect(await runCli(["suggest", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(said) });
  });
});
