// What lint says that a server would do, against what the server does.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { lintPaths } from "../../../../cli/commands/lint/lint-paths.ts";
import { readQuery } from "../../../../functions/analysis/lint/promql.ts";
import { start, type Child } from "../../../lab/child.ts";
import { ROOT, scratchFile, scratchFolder } from "../../../lab/folders.ts";
import { startKubernetes, type Kubernetes } from "../../../lab/kubernetes.ts";
import { freePort } from "../../../lab/ports.ts";
import { lacks, lacksDebian } from "../../../lab/programs.ts";
import { startPrometheus, type Prometheus } from "../../../lab/prometheus.ts";
import { upstream } from "../../../lab/upstream.ts";

const BROKEN = ["sum(rate(a[1m])", "sum(a))", 'a{b="c}', "a[1m)", "sum(a) /", "a{code=500}", 'a{b="c"'];
const DOUBTFUL = ["summ(a)", "histogram_quantil(0.9, a)", "sum(a) sum(b)", "sum(a) by pod"];
const METRICSQL = [
  "sum(a) default 0",
  "a if b",
  "with (f = rate(a[1m])) f / f",
  "rate(a[5i])",
  "a > 1Ki",
  "rate(a) keep_metric_names",
  "median(a)",
  "range_avg(a)",
  'label_set(a, "b", "c")',
  "share_le_over_time(a[1h], 5)",
  "sum(a) by (b) limit 3",
  "http.requests",
  "increase_pure(a[1m])",
];

describe.skipIf(lacks("prometheus"))("an empty Prometheus", () => {
  let prometheus: Prometheus;
  beforeAll(async () => {
    prometheus = await startPrometheus();
  });
  afterAll(() => prometheus.stop());

  it.each([
    "sum(rate(a[1m])) / sum(rate(b[1m]))",
    "(sum(rate(a[1m])) / sum(rate(b[1m]))) or vector(1)",
    "sum(a) OR on () vector(0)",
    "(sum(a) or vector(0)) / sum(b)",
    "(sum(a) or vector(0)) / (sum(b) or vector(1))",
    "(sum(a) or vector(0)) / (sum(b) or vector(0))",
    "100 * (1 - (sum(a) or vector(0.25)))",
    '-(sum(a) or vector(2)) # a comment with ( and "',
    "(sum(a) or vector(0)) # a comment\n > bool 5",
    "(sum(a) or vector(0)) > 5",
    "5 < (sum(a) or vector(7))",
    "(sum(a) or vector(3)) unless b",
    "(sum(a) or vector(3)) and b",
    "sum(a) or 0 * sum(b)",
    "clamp_min((sum(a) or vector(0)) - 3, 1)",
    "round(max(a or vector(2)))",
    "max_over_time((sum(a) or vector(4))[10m:1m])",
    "absent(a)",
    "scalar(sum(a))",
    "scalar(sum(a) or vector(2)) ^ 2",
    "histogram_quantile(0.9, sum by (le) (rate(a[1m] offset 1h)))",
    'count(a{c="(\\"", d=`)`})',
  ])("gives for %s what lint expects", async (query) => {
    const result = await prometheus.query(query);
    const isScalar = typeof result[0] === "number";
    const blank = result.length === 0 ? "empty" : Number((isScalar ? result : result[0].value)[1]);
    expect(readQuery(query)).toMatchObject({ is: "parsed", shape: { blank, isScalar, selects: true } });
  });

  it.each([...BROKEN.map((query) => [query, "broken"]), ...DOUBTFUL.map((query) => [query, "doubtful"])])(
    "refuses %s, which lint calls %s",
    async (query, is) => {
      await expect(prometheus.query(query)).rejects.toThrow("parse error");
      expect(readQuery(query).is).toBe(is);
    },
  );
});

const VICTORIA_METRICS = "/usr/bin/victoria-metrics";

describe.skipIf(lacksDebian("victoria-metrics", VICTORIA_METRICS))("VictoriaMetrics", () => {
  let server: Child;
  let url: string;
  const accepts = async (query: string) => (await fetch(`${url}/api/v1/query?${new URLSearchParams({ query })}`)).ok;

  beforeAll(async () => {
    const listen = `127.0.0.1:${await freePort()}`;
    url = `http://${listen}`;
    server = start(VICTORIA_METRICS, [`-httpListenAddr=${listen}`, `-storageDataPath=${scratchFolder("victoria")}`]);
    await server.until(() => accepts("1"));
  });
  afterAll(() => server.stop());

  it.each(BROKEN)("refuses %s too", async (query) => expect(await accepts(query)).toBe(false));

  it.each(METRICSQL)("accepts %s, and so does lint", async (query) => {
    expect([await accepts(query), readQuery(query).is]).toEqual([true, "unknown"]);
  });
});

const crd = upstream("argo-rollouts/crds/analysis-template-crd.yaml");

describe.skipIf(crd === undefined || lacks("kubernetes"))("an API server with Argo's CRD", () => {
  let kube: Kubernetes;
  beforeAll(async () => {
    kube = await startKubernetes({ namespaces: ["shop"], crds: [crd!] });
  });
  afterAll(() => kube.stop());

  const WEB = 'web: {url: "http://a.invalid"}';
  const job = (container: string, more = "") =>
    `job: {spec: {template: {spec: {containers: [{${container}}]}}, ${more}}}`;
  const compare = "canary: {prometheus: {query: a}}, baseline: {prometheus: {query: b}}, direction: either";

  it.each<[{ metadata?: string; spec?: string; metric?: string; provider?: string }, boolean]>([
    [{}, true],
    [{ spec: 'args: [{name: port, value: "9090"}]' }, true],
    [{ spec: "args: [{name: port, value: 9090}]" }, false],
    [{ spec: "args: [{name: debug, value: no}]" }, false],
    [{ spec: "args: [null]" }, false],
    [{ metadata: "name: Error_Rate" }, false],
    [{ metadata: "name: 123" }, false],
    [{ metadata: "name: a.b, creationTimestamp: null, labels: {app.kubernetes.io/name: a_b, c: ''}" }, true],
    [{ metadata: "name: a, labels: {version: 1.10}" }, false],
    [{ metadata: "name: a, labels: {team: Pay Ments}" }, false],
    [{ metadata: "name: a, labels: {a/b/c: d}" }, false],
    [{ metadata: "name: a, annotations: {Example.com/Note: any text at all}" }, true],
    [{ metadata: "name: a, annotations: {sync-wave: 1}" }, false],
    [{ metadata: "name: a, lables: {a: b}" }, false],
    [{ metric: "count: 3, interval: 1m, failureLimit: '1'" }, true],
    [{ metric: "count: 1.5" }, false],
    [{ metric: "failureCondition: false" }, false],
    [{ metric: "initialDelay: 0" }, false],
    [{ provider: 'web: {url: "http://a.invalid", headers: [{key: a, value: 1}]}' }, false],
    [{ provider: 'web: {url: "http://a.invalid", method: POST, jsonBody: {a: 1}}' }, true],
    [{ provider: "prometheus: {query: 1}" }, false],
    [{ provider: `plugin: {podless/compare: {${compare}, minSamples: 30}}` }, true],
    [{ provider: job('name: a, command: [sleep, "30"]', "backoffLimit: 0") }, true],
    [{ provider: job("name: a, command: [sleep, 30]") }, false],
    [{ provider: job("name: a, env: [{name: PORT, value: 80}]") }, false],
    [{ provider: job("image: a") }, false],
    [{ provider: job("name: a", 'backoffLimit: "0"') }, false],
    [{ provider: "job: {spec: {}}" }, false],
    [{ provider: "job: {metadata: {name: a}, spec: {template: {spec: {containers: [{name: a}]}}}}" }, false],
  ])("agrees with lint on whether %j is accepted: %s", async (parts, accepted) => {
    const { metadata = "name: a", spec = "", metric = "", provider = WEB } = parts;
    const text = `apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {${metadata}}
spec: {metrics: [{name: m, provider: {${provider}}, ${metric}}], ${spec}}`;
    const path = "/apis/argoproj.io/v1alpha1/namespaces/shop/analysistemplates?dryRun=All&fieldValidation=Strict";
    const { status } = await kube.request("POST", path, parse(text, { version: "1.1" }));
    const { findings } = await lintPaths([scratchFile("a.yaml", text)], { isExcluded: () => false, render: false });
    expect([status === 201, findings.every(({ severity }) => severity !== "error")]).toEqual([accepted, accepted]);
  });
});

it("leaves the grammar out of every function's bundle", () => {
  const hasGrammar = (folder: string) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).some(
      (file) => /\.m?js$/.test(file) && readFileSync(join(ROOT, folder, file), "utf8").includes("StepInvariantExpr"),
    );
  expect([hasGrammar("dist/cli"), hasGrammar("dist/functions")]).toEqual([true, false]);
});
