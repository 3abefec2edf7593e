import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { buildIfChanged } from "../lab/build.ts";
import { start, succeed } from "../lab/child.ts";
import { ROOT, scratchFile, scratchFolder } from "../lab/folders.ts";

const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true", CDK_VALIDATION: "false" };
const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));

const GUIDES_EXAMPLES = readFileSync(join(ROOT, "docs/reference/deploying.md"), "utf8").match(
  /(?<=^```ts\n)[^]*?(?=^```)/gm,
)!;

const USERS_APP = `
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Topic } from "aws-cdk-lib/aws-sns";
import { App, Stack } from "aws-cdk-lib/core";

const app = new App();
const platformStack = new Stack(app, "Platform", { env: { account: "111111111111" } });
const prodStack = new Stack(app, "Prod", { env: { account: "222222222222" } });
const pager = new Topic(platformStack, "Pager");
const ciRole = new Role(platformStack, "Ci", { assumedBy: new AccountRootPrincipal() });

${GUIDES_EXAMPLES.join("\n")}

// @ts-expect-error The declarations know the keys.
export const misspelt: PodlessProps = { clusters: { prod: { analyses: {} } } };
// @ts-expect-error And CDK's own types.
export const arn: number = podless.bus.eventBusArn;
`;

describe("the packed package, with the guide's examples as a TypeScript app outside the checkout", () => {
  const app = scratchFolder("app");

  beforeAll(async () => {
    await buildIfChanged("cdk");
    // Packed from a copy without scripts, since `prepare` would rebuild dist under the other tests.
    const { scripts, ...manifest } = readJson(ROOT, "package.json");
    const copy = scratchFolder("package");
    writeFileSync(join(copy, "package.json"), JSON.stringify(manifest));
    cpSync(join(ROOT, "dist"), join(copy, "dist"), { recursive: true });
    const tarball = await succeed("npm", ["pack", "--silent", "--offline"], { cwd: copy, env: process.env });

    const installed = join(app, "node_modules/podless");
    mkdirSync(installed, { recursive: true });
    await succeed("tar", ["-xzf", join(copy, tarball.trim()), "-C", installed, "--strip-components=1"]);
    for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
      symlinkSync(realpathSync(join(ROOT, "node_modules", name)), join(app, "node_modules", name));
    }

    for (const file of ["app.mts", "app.cts"]) writeFileSync(join(app, file), USERS_APP);
    const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), "--strict", "--skipLibCheck", "--module", "node16"];
    await succeed(process.execPath, [...tsc, "app.mts", "app.cts"], { cwd: app });
  });

  // `cdk init` turns on all of the recommended flags, and an old app has none.
  it.each([
    ["app.mjs", readJson(ROOT, "node_modules/aws-cdk-lib/recommended-feature-flags.json")],
    ["app.cjs", {}],
  ])("type-checks and synthesizes as %s", async (file, flags) => {
    const out = scratchFolder();
    await succeed(process.execPath, [file], {
      cwd: app,
      env: { ...env, CDK_OUTDIR: out, CDK_CONTEXT_JSON: JSON.stringify(flags) },
    });
    const resources = Object.values<any>(readJson(out, "Platform.template.json").Resources);
    const functions = resources.filter(({ Type }) => Type === "AWS::Lambda::Function");
    expect(functions.map(({ Properties }) => Properties.Description)).toContain("podless analysis (podless)");
    expect(JSON.stringify(resources)).toContain("/POST/v1/runs/prod/shop/AnalysisRun");
    expect(JSON.stringify(readJson(out, "Prod.template.json"))).toContain("AWS::EKS::AccessEntry");
    for (const { Properties } of functions) {
      const bundle = join(out, `asset.${Properties.Code.S3Key.replace(".zip", "")}`, "handler.mjs");
      expect([existsSync(bundle), existsSync(`${bundle}.map`)]).toEqual([true, true]);
    }
  });
});

describe("the repository's own app", () => {
  // cdk.json's command without its first half, which would rebuild dist under the other tests.
  const command = readJson(ROOT, "cdk.json").app.split(" && ").at(-1);

  it("synthesizes the example podless.yaml by the CDK command line, with no credentials", async () => {
    const out = scratchFolder();
    const cdk = [
      join(ROOT, "node_modules/aws-cdk/bin/cdk"),
      "synth",
      "--app",
      command,
      "--output",
      out,
      "-c",
      "config=examples/fleet/podless.yaml",
    ];
    await succeed(process.execPath, [...cdk, "--no-notices", "--no-lookups", "--no-ec2creds", "--quiet"], {
      cwd: ROOT,
      env: { ...env, HOME: scratchFolder(), CDK_DISABLE_CLI_TELEMETRY: "true", CDK_DISABLE_VERSION_CHECK: "true" },
    });
    expect(Object.keys(readJson(out, "podless.template.json").Outputs)).toContain("ApiUrl");
    const access = readJson(out, "podless-access-prod.template.json");
    expect(JSON.stringify(access)).toContain("podless:podless:analysis");
    // It is plain CloudFormation, with no check for the CDK's bootstrap stack.
    expect([access.Parameters, access.Rules]).toEqual([undefined, undefined]);
  });

  it("names the key and line of each mistake, with no stack trace", async () => {
    const config = scratchFile("podless.yaml", "clusters:\n  prod:\n    eks: {name: prod}\nfunctions:\n  apu: {}\n");
    const { code, stderr } = await start("/bin/sh", ["-c", command], {
      cwd: ROOT,
      env: { ...env, CDK_OUTDIR: scratchFolder(), CDK_CONTEXT_JSON: JSON.stringify({ config }) },
    }).exited;
    expect(code).toBe(2);
    expect(stderr.trim().split("\n")).toEqual([
      expect.stringContaining(`${config}:2:3  clusters.prod: a stack needs "namespaces"`),
      `${config}:5:3  functions.apu: there is no such function. Did you mean "api"?`,
    ]);
  });
});
