import { parseArgs } from "node:util";
import { BAD, GOOD, startCheckout, type Release } from "./checkout.ts";
import { exitCodeOf, podless } from "./podless.ts";
import { openDashboard } from "./dashboard.ts";

const TEMPLATE = "examples/analysis/checkout.yaml";

const { values } = parseArgs({ options: { ui: { type: "boolean" } } });
const dashboard = values.ui ? await openDashboard() : undefined;

/** Starts a release of the example service, has the built CLI judge it, and says whether it exited as it should. */
async function judge(title: string, release: Release, expected: number): Promise<boolean> {
  const checkout = await startCheckout(release);
  const args = ["analyze", TEMPLATE, "--arg", `url=${checkout.url}`, ...(dashboard ? ["--url", dashboard.api] : [])];
  console.log(`\n${title}\n$ podless ${args.join(" ")}\n`);
  const code = await exitCodeOf(podless([...args, "--cluster", "-"], "inherit"));
  await checkout.stop();
  console.log(`(exit code ${String(code)})`);
  return code === expected;
}

const passed = await judge(`Checkout ${GOOD.version} is a healthy canary.`, GOOD, 0);
const caught = passed && (await judge(`Checkout ${BAD.version} loses one order in four.`, BAD, 1));

if (caught) console.log(`\nThe good canary passed and the bad one was caught. The checks are in ${TEMPLATE}.`);
else console.error("\nThat was not the verdict that this demo expects.");
process.exitCode = caught ? 0 : 1;
await dashboard?.stayUntilInterrupted();
