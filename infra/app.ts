import { existsSync } from "node:fs";
import { App } from "aws-cdk-lib/core";
import type { ConfigInput } from "../shared/config/config.ts";
import { CONFIG_FILE, loadConfig } from "../shared/manifests/config-file.ts";
import { InvalidInput } from "../shared/base/errors.ts";
import { InvalidFile, located } from "../shared/manifests/located.ts";
import { SHIPPED } from "./podless.ts";
import { addStacks } from "./stacks.ts";

// The app behind cdk.json. `cdk deploy -c config=FILE` names another configuration.
const app = new App({ autoSynth: false });
const defaults = { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION };

try {
  const named: unknown = app.node.tryGetContext("config");
  if (named === undefined && !existsSync(CONFIG_FILE))
    throw new InvalidInput(`There is no ${CONFIG_FILE} here. Write one with "podless init", or pass -c config=FILE.`);
  const { document } = loadConfig(typeof named === "string" ? named : CONFIG_FILE);
  // `loadConfig` has checked it against the schema.
  located(document, () => addStacks(app, document.value as ConfigInput, SHIPPED, defaults));
  app.synth();
} catch (error) {
  if (!(error instanceof InvalidFile || error instanceof InvalidInput)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
