import { App } from "aws-cdk-lib/core";
import type { ConfigInput } from "../shared/config/config.ts";
import { CONFIG_FILE, loadConfig } from "../shared/config/load.ts";
import { InvalidInput } from "../shared/errors.ts";
import { InvalidFile, located } from "../shared/files/located.ts";
import { SHIPPED } from "./podless.ts";
import { addStacks } from "./stacks.ts";

// The app behind cdk.json. `cdk deploy -c config=FILE` names another configuration.
const app = new App({ autoSynth: false });
const defaults = { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION };

try {
  const { document } = loadConfig(String(app.node.tryGetContext("config") ?? CONFIG_FILE));
  // `loadConfig` has checked it against the schema.
  located(document, () => addStacks(app, document.value as ConfigInput, SHIPPED, defaults));
  app.synth();
} catch (error) {
  if (!(error instanceof InvalidFile || error instanceof InvalidInput)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
