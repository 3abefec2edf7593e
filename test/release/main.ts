// `npm run test:release`: installs the last commit as a stranger would. It needs the npm registry, so `npm test` leaves it out.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { BAD, GOOD, startCheckout } from "../../examples/demo/checkout.ts";
import { startStep } from "../action/runner.ts";
import { start, succeed } from "../lab/child.ts";
import { ROOT, scratchFolder } from "../lab/folders.ts";

const APP = `
const { App, Stack } = require("aws-cdk-lib/core");
const { Podless } = require("podless/cdk");
new Podless(new Stack(new App(), "Platform"), "Podless", {
  clusters: { prod: { eks: { name: "prod" }, namespaces: ["shop"], analysis: {} } },
});
`;

const npm = (cwd: string, ...args: string[]) => succeed("npm", args, { cwd, env: process.env });

async function packed() {
  const clone = scratchFolder("clone");
  await succeed("git", ["clone", "--quiet", ROOT, clone]);
  await npm(clone, "ci", "--ignore-scripts");
  return join(clone, (await npm(clone, "pack", "--silent")).trim());
}

async function analyze(project: string, release: typeof GOOD) {
  const checkout = await startCheckout(release);
  const args = ["analyze", join(ROOT, "examples/analysis/checkout.yaml"), "--arg", `url=${checkout.url}`];
  const { code } = await start(join(project, "node_modules/.bin/podless"), args, { cwd: project }).exited;
  await checkout.stop();
  return code;
}

async function tryInstalling(source: string) {
  const project = scratchFolder("project");
  writeFileSync(join(project, "package.json"), "{}");
  await npm(project, "install", source);
  assert.ok(!existsSync(join(project, "node_modules/aws-cdk-lib")), "the CLI pulled in the CDK");
  assert.deepEqual([await analyze(project, GOOD), await analyze(project, BAD)], [0, 1]);

  await npm(project, "install", "aws-cdk-lib", "constructs");
  const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true", CDK_OUTDIR: scratchFolder() };
  await succeed(process.execPath, ["--eval", APP], { cwd: project, env });
  assert.match(readFileSync(join(env.CDK_OUTDIR, "Platform.template.json"), "utf8"), /podless analysis/);
  console.log(`${source}: analyzes without the CDK, and synthesizes with it`);
}

/** GitHub checks an action out with nothing installed, beside a repository that has no package.json. */
async function tryAction() {
  const action = scratchFolder("action");
  await succeed("git", ["clone", "--quiet", ROOT, action]);
  const checkout = await startCheckout(BAD);
  const inputs = { command: "analyze checkout.yaml", args: `url=${checkout.url}` };
  const step = await startStep(inputs, { action, workspace: join(ROOT, "examples/analysis"), env: process.env });
  const { code, stdout } = await step.main.exited;
  await checkout.stop();
  assert.deepEqual([code, step.outputs().verdict], [1, "Failed"], stdout);
  console.log("The GitHub Action builds podless, and catches a bad release");
}

/** The two commands of the first guide that `npm test` cannot run, since they install packages and take fixed ports. */
async function tryFirstGuide() {
  const [clone, prefix] = [scratchFolder("clone"), scratchFolder("prefix")];
  await succeed("git", ["clone", "--quiet", ROOT, clone]);
  await succeed("sh", ["-c", "npm ci && npm link"], { cwd: clone, env: { ...process.env, npm_config_prefix: prefix } });
  assert.match(await succeed(join(prefix, "bin/podless"), ["--help"]), /^Usage: podless/);
  const shop = start("setsid", ["npm", "run", "--silent", "shop"], { cwd: clone, env: process.env });
  await shop.printed(/checkout v3.*\n/);
  // To the whole process group, as the guide's `kill %1` does.
  process.kill(-shop.pid);
  await shop.exited;
  assert.ok(readFileSync(join(ROOT, "docs/guides/first-gate.md"), "utf8").includes(shop.output.stdout));
  console.log("The first guide installs podless, and starts the shop");
}

await tryFirstGuide();
await tryAction();
await tryInstalling(await packed());
await tryInstalling(`git+${pathToFileURL(ROOT).href}`);
