import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Stage } from "aws-cdk-lib/core";
import { Code, LayerVersion } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { Config } from "../../shared/config/config.ts";
import { stackFields } from "../../shared/config/stack.ts";

const FILE = "podless.json";
/** Lambda unpacks layers into /opt. */
export const CONFIG_PATH = `/opt/${FILE}`;

/** The configuration as a file, since a fleet's does not fit into an environment. Reading it takes no call. */
export class ConfigLayer extends LayerVersion {
  readonly content: string;

  constructor(scope: Construct, id: string, config: Config) {
    // Checked and with its defaults, so that no cold start has to parse a fleet's configuration again.
    const content = JSON.stringify(Object.fromEntries(Object.entries(config).filter(([key]) => !(key in stackFields))));
    const folder = join(Stage.of(scope)?.outdir ?? "cdk.out", `podless-config-${scope.node.addr}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, FILE), content);
    super(scope, id, { code: Code.fromAsset(folder), description: "podless's configuration" });
    this.content = content;
  }
}
