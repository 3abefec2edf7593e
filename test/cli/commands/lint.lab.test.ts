import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { start } from "../../lab/child.ts";
import { runCli } from "../../lab/cli.ts";
import { ROOT, scratchFolder } from "../../lab/folders.ts";
import { lacks, programPath } from "../../lab/programs.ts";
import { upstream } from "../../lab/upstream.ts";

const template = (condition: string, more = "") => `apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: t}
spec:
  metrics:
    - name: m
      successCondition: ${condition}
      provider: {prometheus: {address: "http://prometheus:9090", query: sum(up)}}
${more}`;
const CLEAN = template("len(result) > 0 && result[0] > 0");
const WARNED = template("result[0] > 0");
const WRONG = template("result > 0.9");

function lint(files: Record<string, string>, ...flags: string[]) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "my app"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, "my app", name), text);
  return runCli(["lint", "my app", ...flags], { cwd });
}

describe("podless lint", () => {
  it.each<[string, Record<string, string>, string[], number]>([
    ["a clean template beside a chart", { "a.yaml": CLEAN, "chart.yaml": "{{- if .Values.x }}: [" }, ["--strict"], 0],
    ["a warning", { "a.yaml": WARNED }, [], 0],
    ["a warning with --strict", { "a.yaml": WARNED }, ["--strict"], 1],
    ["an error", { "a.yaml": CLEAN, "b.yml": WRONG }, [], 1],
    ["an unreadable file", { "a.yaml": `${CLEAN}  - [` }, [], 2],
    ["a folder without any analysis", { "service.yaml": "kind: Service" }, [], 2],
  ])("has the right exit code for %s", async (_, files, flags, code) => {
    expect((await lint(files, ...flags)).code).toBe(code);
  });

  it("gives each finding its file, line, rule and remedy, whatever else is wrong", async () => {
    const { stdout } = await lint(
      { "a.yaml": `${CLEAN}  - [`, "b.yaml": `${template("x", "      cont: 1\n")}---\n${WRONG}` },
      "-o",
      "json",
    );
    expect(JSON.parse(stdout).findings).toMatchObject([
      { file: "my app/a.yaml", rule: "unreadable" },
      { file: "my app/b.yaml", line: 9, rule: "unknown-field", message: expect.stringContaining('"count"') },
      { line: 17, column: 7, rule: "condition-type", remedy: expect.stringContaining("result[0]") },
    ]);
  });

  it("writes SARIF whose results name its rules, and files by relative URI", async () => {
    const [run] = JSON.parse((await lint({ "a.yaml": WARNED }, "-o", "sarif")).stdout).runs;
    const physicalLocation = { artifactLocation: { uri: "my%20app/a.yaml" }, region: { startLine: 7 } };
    expect(run.results).toMatchObject([
      { ruleId: "unguarded-index", level: "warning", locations: [{ physicalLocation }] },
    ]);
    expect(run.tool.driver.rules).toContainEqual(expect.objectContaining({ id: "unguarded-index" }));
  });

  it("finds nothing in the examples", async () => {
    expect(await runCli(["lint", "--strict", join(ROOT, "examples")])).toMatchObject({ code: 0, stdout: "" });
  });
});

const data = upstream(".");
describe.skipIf(data === undefined || lacks("kubectl"))("on other projects' templates, podless lint", () => {
  it("has errors only in those that upstream calls malformed, or that kubectl cannot read", async () => {
    const { findings } = JSON.parse((await runCli(["lint", data!, "-o", "json"])).stdout);
    const errors = findings.filter(({ severity }: any) => severity === "error");
    const filesWith = (wanted: (rule: string) => boolean): string[] =>
      errors.filter(({ rule }: any) => wanted(rule)).map(({ file }: any) => file);
    expect(filesWith((rule) => rule !== "unreadable").map((file) => basename(file))).toEqual([
      "malformed-analysisrun.yaml",
      "malformed-analysistemplate.yaml",
      "malformed-clusteranalysistemplate.yaml",
    ]);

    const unreadable = filesWith((rule) => rule === "unreadable");
    expect(unreadable).toHaveLength(2);
    for (const file of unreadable) {
      const flags = ["--local", "--server=http://127.0.0.1:1", "-o", "name"];
      const { stderr } = await start(await programPath("kubectl"), ["label", "-f", file, "a=b", ...flags]).exited;
      expect(stderr).toContain("error converting YAML to JSON");
    }
  });
});

describe("podless lint, on a Rollout whose Experiment has the instance label", () => {
  it("names the version that it needs, and the duration that would pass it unmeasured", async () => {
    const { stdout } = await lint({
      "rollout.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: checkout}
spec:
  strategy:
    canary:
      steps:
        - experiment:
            duration: 5m
            analyses: [{name: a, templateName: t, requiredForCompletion: true}]
            analysisRunMetadata:
              labels: {argo-rollouts.argoproj.io/controller-instance-id: podless}
`,
    });
    expect(stdout).toMatch(/rollout\.yaml:9:.*before podless has measured[^]*rollout\.yaml:12:.*Argo Rollouts 1\.10/);
  });
});
