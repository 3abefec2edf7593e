import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { lintPaths } from "../../../../cli/commands/lint/lint-paths.ts";
import { exclusion } from "../../../../cli/commands/lint/search.ts";
import { runCli } from "../../../lab/cli.ts";
import { scratchFolder } from "../../../lab/folders.ts";
import { startHttpServer } from "../../../lab/http-server.ts";
import { lacks, programPath } from "../../../lab/programs.ts";

type Files = Record<string, string>;

function repositoryOf(files: Files) {
  const root = scratchFolder("repository");
  for (const [name, text] of Object.entries({ ".git/HEAD": "", ...files })) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return root;
}

/** Each finding as "file:line rule". */
async function lint(files: Files, { path = ".", render = false } = {}) {
  const root = repositoryOf(files);
  const { findings } = await lintPaths([join(root, path)], { isExcluded: () => false, render });
  return findings.map(({ file, line, rule }) => `${relative(root, file)}:${line} ${rule}`);
}

/** The condition is on line 8, and `metric` on line 10. */
const template = ({
  name = "errors",
  args = "",
  metric = "",
  metadata = "",
  kind = "AnalysisTemplate",
} = {}) => `apiVersion: argoproj.io/v1alpha1
kind: ${kind}
metadata: {name: ${name}, ${metadata}}
spec:
  args: [${args}]
  metrics:
    - name: errors
      successCondition: len(result) > 0 && result[0] < 1
      provider: {prometheus: {address: "http://prometheus:9090", query: sum(errors)}}
      ${metric}
`;

const OURS = "labels: {argo-rollouts.argoproj.io/controller-instance-id: podless}";
const USE = "templates: [{templateName: errors}]";
const object = (apiVersion: string, kind: string, spec: string, metadata = "") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: shop, ${metadata}}\nspec: {${spec}}\n`;
const rollout = (strategy: string, metadata?: string) =>
  object("argoproj.io/v1alpha1", "Rollout", `strategy: {${strategy}}`, metadata);
const inline = (analysis = USE, metadata?: string) => rollout(`canary: {steps: [{analysis: {${analysis}}}]}`, metadata);
const stage = (more = "") =>
  object("kargo.akuity.io/v1alpha1", "Stage", `verification: {analysisTemplates: [{name: errors}], ${more}}`);
const verification = (spec: string) => object("podless.dev/v1alpha1", "Verification", spec);
const step = (more = "") => `steps: [{name: a, analysis: {${USE}}}${more}]`;

const ENDLESS = template({ metric: "interval: 1m" });
const NEEDY = template({ args: "{name: url}" });
const POLICY = template({ metadata: "annotations: {podless.dev/no-data: fail}" });

afterEach(() => vi.unstubAllEnvs());

describe("an object that runs templates", () => {
  it.each<[string, string, string, string[]]>([
    ["a sound step", inline(), template(), []],
    ["a step that never ends", inline(), ENDLESS, ["endless-step"]],
    [
      "a blue-green analysis that never ends",
      rollout(`blueGreen: {prePromotionAnalysis: {${USE}}}`),
      ENDLESS,
      ["endless-step"],
    ],
    [
      "a count that an argument gives",
      inline(),
      template({ args: '{name: n, value: "3"}', metric: 'interval: 1m\n      count: "{{args.n}}"' }),
      [],
    ],
    [
      "a step that only successes end, which Argo refuses",
      inline(),
      `${ENDLESS}      consecutiveSuccessLimit: 2`,
      ["endless-step"],
    ],
    ["a Stage that successes end", stage(), `${ENDLESS}      consecutiveSuccessLimit: 2`, []],
    ["a missing argument", inline(), NEEDY, ["missing-argument"]],
    ["a given argument", inline(`${USE}, args: [{name: url, valueFrom: {podTemplateHashValue: Latest}}]`), NEEDY, []],
    ["a Stage's missing argument", stage("args: [{name: uri, value: a}]"), NEEDY, ["missing-argument"]],
    [
      "an Experiment's",
      object("argoproj.io/v1alpha1", "Experiment", "analyses: [{name: a, templateName: errors}]"),
      NEEDY,
      ["missing-argument"],
    ],
    ["a template that is not there", inline(), template({ name: "other" }), ["missing-template"]],
    ["a template of the other scope", inline(), template({ kind: "ClusterAnalysisTemplate" }), ["missing-template"]],
    [
      "a template of another namespace",
      inline(USE, "namespace: a"),
      template({ metadata: "namespace: b" }),
      ["missing-template"],
    ],
    [
      "two templates with one metric",
      inline("templates: [{templateName: errors}, {templateName: b}]"),
      `${template()}---\n${template({ name: "b" })}`,
      ["invalid-spec"],
    ],
    ["our label on the Rollout", inline(USE, OURS), template(), ["misplaced-label"]],
    ["another instance's label on it", inline(USE, OURS.replace("podless", "blue")), template(), []],
    ...[OURS.replace("podless", "podles"), OURS.replace("instance-id", "instanceid")].map(
      (labels): [string, string, string, string[]] => [
        `the nearly right ${labels}`,
        inline(`${USE}, analysisRunMetadata: {${labels}}`),
        template(),
        ["mistyped-label"],
      ],
    ),
    [
      "another instance's label on its runs",
      inline(`${USE}, analysisRunMetadata: {${OURS.replace("podless", "blue")}}`),
      template(),
      [],
    ],
    ["only a background analysis", rollout(`canary: {analysis: {${USE}}}`), ENDLESS, ["background-only"]],
    ["one with an inline step", rollout(`canary: {analysis: {${USE}}, steps: [{analysis: {${USE}}}]}`), template(), []],
    ["a policy that Argo does not copy", inline(`${USE}, analysisRunMetadata: {${OURS}}`), POLICY, ["lost-policy"]],
    [
      "one that is repeated",
      stage(`analysisRunMetadata: {${OURS}, annotations: {podless.dev/no-data: fail}}`),
      POLICY,
      [],
    ],
    ["another project's Rollout", inline().replace("argoproj.io", "rollouts.kruise.io"), NEEDY, []],
    [
      "a Verification",
      verification(`args: [{name: url}], ${step(', {name: b, timeout: "{{args.url}}", health: {app: a}}')}`),
      NEEDY,
      [],
    ],
    ["its missing argument", verification(step()), NEEDY, ["missing-argument"]],
    ["its step that never ends", verification(step()), ENDLESS, ["endless-step"]],
    [
      "its rollback of what cannot be rolled back",
      verification(`${step()}, onFailure: {rollback: {workload: pod/a}}`),
      template(),
      ["invalid-spec"],
    ],
    ["its misspelt field", verification(step(", {name: b, helth: {}}")), template(), ["unknown-field"]],
    [
      "each of its faulty steps",
      verification(step(', {name: b, health: {}}, {name: c, health: {app: "{{args.x}}"}}')),
      template(),
      ["invalid-spec", "invalid-spec"],
    ],
  ])("is judged with %s", async (_, caller, called, rules) => {
    const findings = await lint({ "apps/shop.yaml": caller, "checks/errors.yaml": called });
    expect(findings).toEqual(rules.map((rule) => expect.stringMatching(`^apps/shop.yaml:[34] ${rule}$`)));
  });

  it("need not declare the arguments that a workloads trigger supplies", async () => {
    const caller = { "apps/shop.yaml": verification('steps: [{name: a, health: {workload: "{{args.workload}}"}}]') };
    const config = `clusters: {prod: {workloadHealth: {}, verification: {triggers: [{name: a, workloads: {selector: {a: b}}, files: [apps/shop.yaml]}]}}}`;
    expect(await lint(caller)).toEqual([expect.stringContaining("invalid-spec")]);
    expect(await lint({ ...caller, "podless.yaml": config })).toEqual([]);
  });

  it("is judged against the nearest template, and against none if several could be meant", async () => {
    const far = { "a/errors.yaml": NEEDY, "b/errors.yaml": template() };
    expect(await lint({ ...far, "a/shop.yaml": inline(), "b/shop.yaml": inline(), "c/shop.yaml": inline() })).toEqual([
      "a/shop.yaml:4 missing-argument",
    ]);
  });
});

describe("podless.yaml", () => {
  it("has its faults reported, and says which label is ours", async () => {
    expect(await lint({ "podless.yaml": "clusters:\n  prod:\n    analysys: {}\n" })).toEqual([
      "podless.yaml:3 invalid-config",
    ]);
    const files = {
      "podless.yaml": "instanceId: blue\n",
      "a.yaml": template({ metadata: OURS.replace("podless", "blue") }),
    };
    expect(await lint(files)).toEqual(["a.yaml:3 misplaced-label"]);
  });

  it("is not confused with a workflow of that name", async () => {
    expect(await lint({ ".github/workflows/podless.yaml": "on: push\njobs: {}\n" })).toEqual([]);
  });
});

describe("a file that is not applied as it is", () => {
  it.each<[string, string, string[]]>([
    ["a Jinja template", `{% if a %}\n${template()}{% endif %}`, []],
    ["Kustomize's configuration", "nameReference:\n  - kind: AnalysisTemplate\n", []],
    ["a variable for Flux", template({ name: '"${APP}"', metric: "initialDelay: ${DELAY}" }), []],
    ["an argument without its quotes", template({ metric: "count: {{args.n}}" }), ["a.yaml:10 unreadable"]],
  ])("is judged for what it is: %s", async (_, text, findings) => {
    expect(await lint({ "a.yaml": text })).toEqual(findings);
  });
});

describe.skipIf(lacks("helm"))("a chart", () => {
  const chart = {
    "shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 0.1.0\n",
    "shop/values.yaml": "analysis: true\nlimit: 0\n",
    "shop/templates/analysis.yaml": `{{- /* A comment\nof two lines */}}\n{{- if .Values.analysis }}\n${template({ metric: "failureLimit: {{ .Values.limit }}" })}{{- end }}\n`,
    "shop/templates/rollout.yaml": inline(),
  };
  const rendered = async (files: Files, path?: string) => {
    vi.stubEnv("PATH", dirname(await programPath("helm")));
    return lint(files, { render: true, path });
  };

  it("is rendered with each of its values files, and a finding is put on the template's own line", async () => {
    expect(await rendered(chart)).toEqual([]);
    const values = { "shop/values-dev.yaml": "analysis: false\n", "shop/ci/lax-values.yaml": "limit: 1\n" };
    expect(await rendered({ ...chart, ...values }, "shop/templates/analysis.yaml")).toEqual([
      "shop/templates/analysis.yaml:13 never-fails",
    ]);
  });

  it("is passed over if it does not render, and so is what it may hold", async () => {
    expect(await rendered({ ...chart, "shop/templates/a.yaml": '{{ fail "no" }}' })).toEqual([]);
  });

  it("is passed over with a note where there is no Helm", async () => {
    const cwd = repositoryOf(chart);
    const { code, stderr } = await runCli(["lint", "--strict", "."], { cwd, env: { PATH: cwd } });
    expect(code).toBe(0);
    expect(stderr).toMatch(/it takes helm to render it[^]*analysis.yaml {2}note[^]*1 file passed over/);
  });
});

describe.skipIf(lacks("kubectl"))("a Kustomize overlay", () => {
  const patch = (args: string) =>
    object("argoproj.io/v1alpha1", "AnalysisTemplate", `args: [${args}]`).replace("shop", "errors");
  const overlays = (prod: string) => ({
    "base/kustomization.yaml": "resources: [errors.yaml, shop.yaml]\n",
    "base/errors.yaml": NEEDY,
    "base/shop.yaml": inline(),
    "dev/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\n",
    "dev/patch.yaml": patch("{name: url, value: a}"),
    "prod/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\n",
    "prod/patch.yaml": patch(prod),
  });
  const built = async (files: Files, path?: string) => {
    vi.stubEnv("PATH", [dirname(await programPath("kubectl")), process.env.PATH].join(delimiter));
    return lint(files, { render: true, path });
  };

  it("is judged as it is built, with a finding in the base or the patch that has the fault", async () => {
    expect(await built(overlays("{name: url, value: b}"))).toEqual([]);
    expect(await built(overlays("{name: url, value: 9090}"))).toEqual(["prod/patch.yaml:4 refused-by-cluster"]);
    expect(await built(overlays("{name: url}"), "prod")).toEqual(["base/shop.yaml:4 missing-argument"]);
  });

  it("has a fault of the base reported once", async () => {
    const files = { ...overlays("{name: url, value: b}"), "base/errors.yaml": template({ metric: "failureLimit: 1" }) };
    expect(await built(files)).toEqual(["base/errors.yaml:10 never-fails"]);
  });

  it("has neither a patch nor a patched base judged as whole, where it is not built", async () => {
    expect(await lint(overlays("{name: url, value: b}"))).toEqual([]);
    expect(await built(overlays("{name: url, value: b}"), "prod/patch.yaml")).toEqual([]);
  });

  it("is not built if that would download something", async () => {
    const remote = await startHttpServer(() => ({ body: template({ name: "other" }) }));
    const files = {
      "a/kustomization.yaml": `resources: [errors.yaml, "${remote.url}/b.yaml"]\n`,
      "a/errors.yaml": template({ metric: "failureLimit: 1" }),
    };
    expect(await built(files).finally(() => remote.stop())).toEqual(["a/errors.yaml:10 never-fails"]);
    expect(remote.requests).toEqual([]);
  });
});

describe("silencing", () => {
  const LAX = template({ metric: "failureLimit: 1" });
  const COMMENT = "# podless-ignore never-fails: it only records the value";
  const above = (line: string, comment = COMMENT) => LAX.replace(line, `${comment}\n${line}`);

  it.each<[string, string, string[]]>([
    ["on the line", LAX.replace("failureLimit: 1", `$& ${COMMENT}`), []],
    ["above the line", above("      failureLimit"), []],
    ["above the metric", above("    - name"), []],
    ["above the object", `${COMMENT}\n${LAX}`, []],
    ["in a file from Windows", `\ufeff${COMMENT}\n${LAX}`.replaceAll("\n", "\r\n"), []],
    ["above another field", above("      provider"), ["a.yaml:11 never-fails"]],
    ["above another object", `${COMMENT}\n${LAX}---\n${LAX}`, ["a.yaml:22 never-fails"]],
    ["for another rule", above("    - name", "# podless-ignore first-of-many: one pod"), ["a.yaml:11 never-fails"]],
    [
      "without a reason",
      above("    - name", "# podless-ignore never-fails"),
      ["a.yaml:7 invalid-ignore", "a.yaml:11 never-fails"],
    ],
    ["for no rule that there is", `# podless-ignore never-fail: why\n${template()}`, ["a.yaml:1 invalid-ignore"]],
    ["in a file that cannot be read", `# podless-ignore unreadable: a test's input\n${template()}  - [`, []],
  ])("by a comment %s", async (_, text, findings) => {
    expect(await lint({ "a.yaml": text })).toEqual(findings);
  });

  it.each([
    ["test", "a/test/b.yaml", true],
    ["test", "a/testing/b.yaml", false],
    ["./test/", "test/b.yaml", true],
    ["a/test", "b/a/test/c.yaml", false],
    ["*.draft.yaml", "a/b.draft.yaml", true],
    ["a/*.yaml", "a/b/c.yaml", false],
    ["a/**/c.yaml", "a/c.yaml", true],
    ["my app (old)", "my app (old)/a.yaml", true],
  ])("by --exclude %s, of %s: %s", (pattern, path, excluded) => {
    expect(exclusion([pattern])(path)).toBe(excluded);
  });

  it("works in what is piped in", async () => {
    expect(await runCli(["lint", "--strict", "-"], { input: above("    - name") })).toMatchObject({
      code: 0,
      stdout: "",
    });
  });

  it("is counted in the summary", async () => {
    const cwd = repositoryOf({ "a.yaml": `${COMMENT}\n${LAX}`, "test/b.yaml": LAX });
    const outcome = await runCli(["lint", ".", "--strict", "--exclude", "test"], { cwd });
    expect(outcome).toMatchObject({ code: 0, stdout: "", stderr: "1 analysis: 0 errors, 0 warnings, 1 silenced\n" });
  });
});

it("annotates a pull request, and lets no text of a file's become a command", async () => {
  const text = template({ metric: "failureLimit: 1" }).replace("- name: errors", '- name: "5%\\n::stop-commands::x"');
  const { stdout } = await runCli(["lint", ".", "-o", "github"], { cwd: repositoryOf({ "a,b/c.yaml": text }) });
  expect(stdout.split("\n").filter((line) => line.startsWith("::"))).toEqual([
    '::warning file=a%2Cb/c.yaml,line=10,col=7,title=podless never-fails::metric "5%25\\n::stop-commands::x" can never fail: it takes 1 measurement, and failureLimit tolerates 1%0ALower failureLimit to 0, or raise count.',
  ]);
});

it("has analyze refuse a query that does not parse, before it asks anything", async () => {
  const server = await startHttpServer(() => ({ status: 400 }));
  const text = template().replace("http://prometheus:9090", server.url).replace("sum(errors)", "sum(errors");
  const outcome = await runCli(["analyze", "-"], { input: text }).finally(() => server.stop());
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('the "(" at "(errors" is not closed') });
  expect(server.requests).toEqual([]);
});
