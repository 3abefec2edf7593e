import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { planMetrics } from "../../../../shared/kinds/analysis-run/plan.ts";
import { parseRunSpec, parseTemplateSpec, type Argument } from "../../../../shared/kinds/analysis-run/spec.ts";
import { analysisFromTemplates, templatesIn } from "../../../../shared/kinds/analysis-run/templates.ts";
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from "../../../../shared/kubernetes/resources.ts";
import { readFileDocuments } from "../../../../shared/manifests/documents.ts";
import { upstream } from "../../../lab/upstream.ts";
import { FakeCluster } from "../../../simulation/fake-cluster.ts";

const metric = (name: string) => ({ name, provider: { web: { url: "http://metrics.invalid" } } });
const ref = (name: string) => ({
  templateName: name.replace("cluster/", ""),
  clusterScope: name.startsWith("cluster/"),
});

/** Merges the first of the templates, which are in a cluster. */
function merge(templates: Record<string, any>, args: Argument[] = []) {
  const cluster = new FakeCluster();
  for (const [key, { annotations, uses = [], ...spec }] of Object.entries(templates)) {
    const { templateName: name, clusterScope } = ref(key);
    cluster.put(clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES, {
      metadata: { name, namespace: clusterScope ? undefined : "shop", annotations },
      spec: { metrics: [metric(key)], templates: uses.map(ref), ...spec },
    });
  }
  return analysisFromTemplates([ref(Object.keys(templates)[0]!)], args, templatesIn(cluster, "shop"));
}

describe("merging templates", () => {
  it("takes each once, even in a circle, and the namespaced ones first", async () => {
    const { spec, originOf } = await merge({
      a: { uses: ["cluster/a", "b", "c"] },
      "cluster/a": { uses: ["c"] },
      b: { uses: ["a"] },
      c: {},
    });
    expect(spec.metrics.map(({ name }) => name)).toEqual(["a", "c", "b", "cluster/a"]);
    expect(originOf(["spec", "metrics", 2, "name"])).toMatchObject({
      template: { templateName: "b" },
      path: ["spec", "metrics", 0, "name"],
    });
  });

  it("lets the caller override arguments, fills one template's from another's, and drops the undeclared", async () => {
    const valueFrom = { secretKeyRef: { name: "s", key: "k" } };
    const { spec } = await merge(
      {
        a: { uses: ["b"], args: [{ name: "x" }, { name: "y", value: "default" }, { name: "z", valueFrom }] },
        b: { args: [{ name: "x", value: "b's" }, { name: "y" }, { name: "z" }] },
      },
      [
        { name: "y", value: "given" },
        { name: "stray", value: "1" },
      ],
    );
    expect(spec.args).toEqual([
      { name: "x", value: "b's" },
      { name: "y", value: "given" },
      { name: "z", valueFrom },
    ]);
  });

  it("keeps a template's no-data policy to its own metrics", async () => {
    const merged = await merge({ a: { uses: ["b"], annotations: { "podless.dev/no-data": "pass" } }, b: {} });
    expect(planMetrics(merged).map(({ noData }) => noData)).toEqual(["pass", undefined]);
  });

  const rule = { metricName: ".*" };
  it.each<[object, object, string]>([
    [{}, { metrics: [metric("a")] }, "\"b\": spec.metrics[0].name: two metrics have the same name 'a'"],
    [{ dryRun: [rule] }, { dryRun: [rule] }, "two Dry-Run metric rules have the same name '.*'"],
    [
      { args: [{ name: "x", value: "1" }] },
      { args: [{ name: "x", value: "2" }] },
      "Argument `x` specified multiple times with different values: '1', '2'",
    ],
    [{}, { args: [{ name: "x" }] }, '"b": spec.args[0]: args.x was not resolved'],
    [{}, { uses: ["cluster/b"] }, '"b": spec.templates[0].templateName: ClusterAnalysisTemplate "b" not found'],
    [
      {},
      { metrics: [{ ...metric("b"), count: 2 }] },
      'AnalysisTemplate "b": spec.metrics[0].count: metric "b": interval must be',
    ],
    [{}, { dryrun: [] }, '"b": spec.dryrun: unknown field'],
    [{}, { annotations: { "podless.dev/no-data": '{"a": "pass"}' } }, 'there is no metric "a"'],
  ])("names the template at fault, case %#", async (a, b, message) => {
    await expect(merge({ a: { uses: ["b"], ...a }, b })).rejects.toThrow(message);
  });
});

const data = upstream(".");

describe.skipIf(!data)("other projects' runs and templates", () => {
  it("are all readable, except those that are meant not to be", () => {
    const files = readdirSync(data!, { recursive: true, encoding: "utf8" }).filter((file) =>
      /^(wild|argo-rollouts\/(examples|test))\/.*\.yaml$/.test(file),
    );
    // These two are not valid YAML: one has a {{tag}} without quotes, and the other is wrongly indented.
    const analyses = files
      .filter((file) => !/rollout-linkerd|run-failfast/.test(file))
      .flatMap((file) =>
        readFileDocuments(join(data!, file))
          .filter(({ kind = "" }) => /Analysis(Run|Template)$/.test(kind))
          .map(({ kind, value }: any) => ({
            file,
            parse: () => (kind === "AnalysisRun" ? parseRunSpec : parseTemplateSpec)(value.spec),
          })),
      );
    expect(analyses.length).toBeGreaterThan(20);
    for (const { file, parse } of analyses) if (!file.includes("malformed")) expect(parse, file).not.toThrow();
  });
});
