import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { DEFINITIONS } from "../../functions/registry.ts";
import { loadConfig } from "../../shared/manifests/config-file.ts";
import { ROOT, scratchFile } from "../lab/folders.ts";
import { compare, type Figure } from "./figure.ts";
import { bundleOf, lambdaEnvironment } from "./lambda-environment.ts";

/** From starting Node to its exit, having loaded and wired a function's bundle with the example configuration. */
export async function measure(): Promise<Figure[]> {
  const env = lambdaEnvironment(loadConfig(join(ROOT, "examples/fleet/podless.yaml")).config);
  const empty = scratchFile("empty.mjs", "export const handler = () => {};");
  const figures: Figure[] = [];
  for (const { name } of DEFINITIONS) {
    const load = (file: string) => () => execFileSync(process.execPath, [file], { env, stdio: "ignore" });
    const { ours, baseline } = await compare(21, load(bundleOf(name)), load(empty));
    figures.push({
      name: `Loading ${name}`,
      value: ours,
      unit: "ms",
      baseline: { name: "an empty bundle", value: baseline },
    });
  }
  return figures;
}
