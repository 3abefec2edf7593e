import { chmodSync, cpSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Code } from "aws-cdk-lib/aws-lambda";
import { Stage } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import type { Config } from "../../shared/config/config.ts";
import { stackFields } from "../../shared/config/stack.ts";

const FILE = "podless.json";
/** Lambda unpacks a function's code into /var/task. */
export const CONFIG_PATH = `/var/task/${FILE}`;

/**
 * A function's bundle with the configuration as a file beside it, since a fleet's does not fit into an environment.
 * CloudFormation updates a function's code and its layers in two calls, so in a layer it could meet other code.
 */
export function codeOf(scope: Construct, bundle: string, config: Config): Code {
  if (!existsSync(join(bundle, "handler.mjs"))) {
    throw new Error(`The ${scope.node.id} function is not built: ${bundle} has no handler.mjs. Run "npm run build".`);
  }
  const folder = join(Stage.of(scope)?.outdir ?? "cdk.out", `podless-code-${scope.node.addr}`);
  rmSync(folder, { recursive: true, force: true });
  cpSync(bundle, folder, { recursive: true, dereference: true });
  // Checked and with its defaults, so that no cold start has to parse a fleet's configuration again.
  const content = Object.fromEntries(Object.entries(config).filter(([key]) => !(key in stackFields)));
  writeFileSync(join(folder, FILE), JSON.stringify(content));
  // Lambda runs as another user, and CDK zips whatever modes the umask has left.
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const path = join(folder, name);
    chmodSync(path, statSync(path).isDirectory() ? 0o755 : 0o644);
  }
  return Code.fromAsset(folder);
}
