import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runCli } from "../lab/cli.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";

let metrics: HttpServer;
beforeAll(async () => void (metrics = await startHttpServer(() => ({ json: 1 }))));
afterAll(() => metrics.stop());

const template = () => `apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: t}
spec:
  metrics:
    - {name: m, successCondition: result == 1, provider: {web: {url: "${metrics.url}"}}}
`;
const VERIFICATION = `apiVersion: podless.dev/v1alpha1
kind: Verification
metadata: {name: v}
spec: {steps: [{name: a, analysis: {templates: [{templateName: t}]}}]}
`;
const APPLICATION = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
status: {health: {status: Healthy}, sync: {status: Synced}}
`;
const POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: app, image: app}]}\n";
const HOOK = POD.replace("{name: p}", "{name: p, annotations: {helm.sh/hook: test}}");
const SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: s\n  labels:\n    app: a\n";
const TRIGGER = `clusters:
  prod:
    analysis: {}
    namespaces: [shop]
    verification:
      triggers: [{name: nightly, cron: "0 3 * * *", files: [good.yaml, other.yaml]}]
`;

/** What each command can use, and how it is given `good.yaml` and `other.yaml`. */
const COMMANDS = {
  analyze: [template, "analyze good.yaml other.yaml"],
  verify: [() => `${VERIFICATION}---\n${template()}`, "verify good.yaml other.yaml"],
  trigger: [() => `${VERIFICATION}---\n${template()}`, "manifests prod --config trigger.yaml"],
  health: [() => APPLICATION, "health --app shop -f good.yaml -f other.yaml"],
  lint: [template, "lint good.yaml other.yaml"],
  admit: [() => POD, "admit -f good.yaml -f other.yaml"],
  test: [() => HOOK, "test -f good.yaml -f other.yaml"],
} as const;
type Name = keyof typeof COMMANDS;

async function run(name: Name, other: string) {
  const [good, line] = COMMANDS[name];
  const cwd = scratchFolder();
  for (const [file, text] of Object.entries({ "good.yaml": good(), "other.yaml": other, "trigger.yaml": TRIGGER }))
    writeFileSync(join(cwd, file), text);
  const { code, stdout, stderr } = await runCli(line.split(" "), { cwd });
  return { code, said: stdout + stderr };
}

describe("a file that was named beside a good one", () => {
  describe.each(Object.keys(COMMANDS) as Name[])("is refused by %s", (name) => {
    it.each([
      ["", /other.yaml:1:1 .*holds no object/],
      ["404: Not Found", /other.yaml:1:1 .*has no kind/],
    ])("if it holds %j", async (other, message) => {
      expect(await run(name, other)).toEqual({ code: 2, said: expect.stringMatching(message) });
    });
  });

  it("is refused if it holds the API server's own error", async () => {
    const status = JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", message: "not found" });
    expect(await run("lint", status)).toEqual({ code: 2, said: expect.stringMatching(/other.yaml:1:1 .*not found/) });
  });

  it.each<Name>(["analyze", "verify", "health"])("is refused by %s if none of it would be judged", async (name) => {
    expect(await run(name, SERVICE)).toEqual({ code: 2, said: expect.stringMatching(/other.yaml:1:1 .*only Service/) });
  });

  it.each<Name>(["lint", "admit"])("is named in a warning by %s, which is given whole applications", async (name) => {
    expect(await run(name, SERVICE)).toEqual({ code: 0, said: expect.stringMatching(/other.yaml:1:1 {2}warning/) });
  });
});

it.each<[Name, string, string]>([
  ["health", "STAGE", "Stage"],
  ["admit", "Pods", "Pod"],
  ["lint", "ROLLOUT", "Rollout"],
])("%s does not pass over the kind %s among good objects", async (name, kind, meant) => {
  const outcome = await run(name, `${COMMANDS[name][0]()}---\nkind: ${kind}\n`);
  expect(outcome).toEqual({ code: 2, said: expect.stringContaining(`Did you mean "${meant}"?`) });
});

describe("a key that is repeated", () => {
  const careless = `${SERVICE}    app: b\n`;

  it.each<Name>(["analyze", "lint", "admit"])(
    "does not stop %s from outside the objects that it uses",
    async (name) => {
      expect(await run(name, `${careless}---\n${COMMANDS[name][0]()}`)).toMatchObject({ code: 0 });
    },
  );

  it("does not stop test from outside the hooks", async () => {
    expect((await run("test", `${careless}---\n${HOOK}`)).said).toContain("this needs a cluster");
  });

  it.each<[Name, () => string]>([
    ["analyze", () => template() + SERVICE],
    ["lint", () => `${template()}spec: {}\n`],
    ["admit", () => POD.replace("image: app", "image: a, image: b")],
    ["test", () => HOOK.replace("test}", "test}, annotations: {}")],
  ])("is refused by %s where it could hide what is judged", async (name, other) => {
    expect(await run(name, other())).toEqual({ code: 2, said: expect.stringContaining("is given twice") });
  });
});
