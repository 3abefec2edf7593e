import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { BAD, GOOD, startCheckout, type Release } from "./checkout.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const TEMPLATE = "examples/analysis/checkout.yaml";

/** Starts a release of the example service, has the built CLI judge it, and says whether it exited as it should. */
async function judge(title: string, release: Release, expected: number): Promise<boolean> {
  const checkout = await startCheckout(release);
  const args = ["analyze", TEMPLATE, "--arg", `url=${checkout.url}`];
  console.log(`\n${title}\n$ podless ${args.join(" ")}\n`);
  // The demo stays on this machine, whatever stack or cluster the environment points to.
  const { PODLESS_URL: _url, PODLESS_CONFIG_FILE: _file, ...env } = process.env;
  const cli = spawn(process.execPath, ["dist/cli/podless.js", ...args, "--cluster", "-"], {
    cwd: ROOT,
    env,
    stdio: "inherit",
  });
  await once(cli, "exit");
  await checkout.stop();
  console.log(`(exit code ${String(cli.exitCode)})`);
  return cli.exitCode === expected;
}

const passed = await judge(`Checkout ${GOOD.version} is a healthy canary.`, GOOD, 0);
const caught = passed && (await judge(`Checkout ${BAD.version} loses one order in four.`, BAD, 1));

if (caught) console.log(`\nThe good canary passed and the bad one was caught. The checks are in ${TEMPLATE}.`);
else console.error("\nThat was not the verdict that this demo expects.");
process.exitCode = caught ? 0 : 1;
