import { readFileSync } from "node:fs";
import { join } from "node:path";
import { succeed } from "../../lab/child.ts";
import { ROOT, scratchFile, scratchFolder } from "../../lab/folders.ts";
import type { Stack } from "./template.ts";

/** Where the main stack goes. It is moto's own account. */
export const HOME = { account: "123456789012", region: "eu-west-1" };

export interface Assembly {
  configFile: string;
  stacks: Stack[];
  /** The folder of an asset, by its key in S3. */
  asset: (key: string) => string;
}

/** Runs the app behind `cdk.json` on a configuration: this checkout's, or another release's. */
export async function synthesize(config: object, checkout = ROOT): Promise<Assembly> {
  const configFile = scratchFile("podless.yaml", { ...HOME, ...config });
  const outdir = scratchFolder("cdk.out");
  await runApp(checkout, configFile, outdir);
  const read = (name: string) => JSON.parse(readFileSync(join(outdir, name), "utf8"));
  const stacks = Object.entries<any>(read("manifest.json").artifacts)
    .filter(([, { type }]) => type === "aws:cloudformation:stack")
    .map(([name, { environment, properties }]) => {
      const [account, region] = environment.replace("aws://", "").split("/");
      return { name, account, region, template: read(properties.templateFile) };
    });
  return { configFile, stacks, asset: (key) => join(outdir, `asset.${key.replace(/\.zip$/, "")}`) };
}

async function runApp(cwd: string, configFile: string, outdir: string) {
  const env = {
    PATH: process.env.PATH,
    HOME: outdir,
    AWS_EC2_METADATA_DISABLED: "true",
    // It takes longer than all the rest, and test/infra does it.
    CDK_VALIDATION: "false",
    CDK_OUTDIR: outdir,
    CDK_CONTEXT_JSON: JSON.stringify({ config: configFile }),
  };
  await succeed(process.execPath, ["--import", "tsx", "infra/app.ts"], { cwd, env });
}
