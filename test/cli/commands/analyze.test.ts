import { describe, expect, it } from "vitest";
import { chooseAnalysis, type AnalysisChoice } from "../../../cli/commands/analyze/choose.ts";
import { sortDocuments } from "../../../cli/commands/analyze/files.ts";
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from "../../../shared/kubernetes/resources.ts";
import { parseDocuments } from "../../../shared/manifests/documents.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";

const template = (name: string, more = "") => `apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: ${name}
spec:
  metrics:
    - name: ${name}
      provider: { web: { url: "http://metrics.invalid" } }
${more}`;
const run = (name: string, more = "") => template(name, more).replace("AnalysisTemplate", "AnalysisRun");
const ARGS = "  args:\n    - name: service\n";

const cluster = new FakeCluster();
const stored = (name: string, fields = {}) => ({ metrics: [{ name, provider: { web: { url: "x" } }, ...fields }] });
cluster.put(ANALYSIS_TEMPLATES, { metadata: { namespace: "shop", name: "stored" }, spec: stored("in-shop") });
cluster.put(ANALYSIS_TEMPLATES, { metadata: { namespace: "shop", name: "broken" }, spec: stored("m", { count: 2 }) });
cluster.put(CLUSTER_ANALYSIS_TEMPLATES, { metadata: { name: "shared" }, spec: stored("everywhere") });

/** The files are named 0.yaml, 1.yaml and so on. */
async function choose(files: string[], choice: AnalysisChoice = {}) {
  const documents = files.flatMap((text, index) => parseDocuments(Buffer.from(text), `${index}.yaml`));
  const session = { place: () => ({ cluster: "prod", namespace: "shop" }), cluster: async () => cluster };
  return chooseAnalysis(sortDocuments(documents), choice, session);
}

describe("what analyze runs", () => {
  it.each<[string, string[], AnalysisChoice, string[]]>([
    ["all the templates, among other kinds", [`kind: Service\n---\n${template("a")}`, template("b")], {}, ["a", "b"]],
    ["a template that is given twice, once", [template("a"), template("a")], {}, ["a"]],
    ["only the chosen one", [template("a", "      nonsense: 1"), template("b"), run("c")], { template: ["b"] }, ["b"]],
    ["templates from the cluster", [], { template: ["stored", "shared"] }, ["in-shop", "everywhere"]],
    ["a file's template in place of the cluster's", [template("stored")], { template: ["stored"] }, ["stored"]],
    [
      "what a file's template names in the cluster",
      [template("a", "  templates: [{templateName: stored}]")],
      {},
      ["a", "in-shop"],
    ],
    ["an AnalysisRun, whatever its status", [run("a", "status: {phase: Failed}")], {}, ["a"]],
  ])("is %s", async (_, files, choice, metrics) => {
    expect((await choose(files, choice)).spec.metrics.map(({ name }) => name)).toEqual(metrics);
  });

  it("is not terminated because the run that was exported had been, which would pass it unmeasured", async () => {
    expect((await choose([run("a", "  terminate: true")])).spec).not.toHaveProperty("terminate");
  });

  it("has the last value of each --arg, in a run as in a template", async () => {
    const arg = ["first", "last"].map((value) => ({ name: "service", value }));
    for (const file of [template("a", ARGS), run("a", ARGS)])
      expect((await choose([file], { arg })).spec.args).toEqual([arg[1]]);
  });

  it("has Secrets decoded, with stringData over data", () => {
    const text = `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {a: ${btoa("1")}, b: ${btoa("2")}}\nstringData: {b: 007}`;
    expect(sortDocuments(parseDocuments(Buffer.from(text), "s.yaml")).secrets).toEqual([
      { name: "s", data: { a: "1", b: "007" } },
    ]);
  });
});

describe("analyze refuses, with the file and line", () => {
  const inNamespace = (name: string) => template(name).replace("metadata:", `metadata:\n  namespace: ${name}`);

  it.each<[string[], AnalysisChoice, string]>([
    [
      [template("a"), template("b", "      interval: 30")],
      {},
      '1.yaml:9:7  metric "b": interval "30" has no unit. Did you mean "30s"?',
    ],
    [[run("a", "      count: 2")], {}, '0.yaml:9:7  metric "a": interval must be specified when count > 1'],
    [
      [template("a", "      sucessCondition: x")],
      {},
      '0.yaml:9:7  spec.metrics[0].sucessCondition: unknown field "sucessCondition". Did you mean "successCondition"?',
    ],
    [[template("a", "dryRun: []")], {}, '0.yaml:9:1  dryRun: unknown field "dryRun"'],
    [[template("a", ARGS)], {}, "0.yaml:10:7  args.service was not resolved. Give it with --arg service=VALUE"],
    [[run("a", ARGS)], {}, "0.yaml:10:7  args.service was not resolved"],
    [
      [template("a", ARGS)],
      { arg: [{ name: "servce", value: "x" }] },
      '--arg servce: no argument of this name is declared. Did you mean "service"?',
    ],
    [
      [template("a"), template("b").replace("AnalysisTemplate", "AnalysisTemplates")],
      {},
      '1.yaml:2:1  kind: unknown kind "AnalysisTemplates". Did you mean "AnalysisTemplate"?',
    ],
    [[template("a"), template("b").replace("kind:", "Kind:")], {}, "1.yaml:1:1  kind: is required"],
    [[template("a").replace("v1alpha1", "v1")], {}, "0.yaml:1:1  apiVersion: must be argoproj.io/v1alpha1"],
    [[template("a"), template("a", "      count: 1")], {}, 'a different AnalysisTemplate "a" is at 0.yaml:4:3'],
    [
      [run("a"), template("b")],
      {},
      "1.yaml:2:1  kind: this AnalysisTemplate cannot run together with the AnalysisRun at 0.yaml:2:1",
    ],
    [
      [inNamespace("a"), inNamespace("b")],
      {},
      "1.yaml:4:3  metadata.namespace: one run cannot merge templates from two namespaces",
    ],
    [[template("a", "  templates: [{templateName: gone}]")], {}, '0.yaml:9:16  AnalysisTemplate "gone" not found'],
    [
      [template("a").replace("spec:", "  annotations: {podless.dev/no-data: skip}\nspec:")],
      {},
      "0.yaml:5:17  metadata.annotations.podless.dev/no-data: must be one of wait",
    ],
    [
      [template("a").replace("spec:", "  annotations: {podless.io/noData: fail}\nspec:")],
      {},
      '0.yaml:5:17  metadata.annotations.podless.io/noData: unknown annotation. Did you mean "podless.dev/no-data"?',
    ],
    [
      [template("latency")],
      { template: ["latancy"] },
      'in namespace "shop" of cluster "prod", nor a ClusterAnalysisTemplate. Did you mean "latency"?',
    ],
    [[], { template: ["broken"] }, 'AnalysisTemplate "broken": metric "m": interval must be specified'],
    [
      ["kind: Secret\nmetadata: {name: s}\ndata: {token: not base64!}"],
      {},
      '0.yaml:3:8  data.token: is not base64. For plain text, use "stringData"',
    ],
  ])("case %#", async (files, choice, message) => {
    await expect(choose(files, choice)).rejects.toThrow(message);
  });
});
