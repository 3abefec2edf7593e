import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { DEFINITIONS } from "../../functions/registry.ts";
import { loadConfig } from "../../shared/manifests/config-file.ts";
import { ROOT, scratchFile } from "../lab/folders.ts";
import { programPath } from "../lab/programs.ts";
import { compare, type Figure } from "./figure.ts";
import { bundleOf, lambdaEnvironment } from "./lambda-environment.ts";

/** From starting Node 24 to its exit, having loaded and wired a function's bundle with the example configuration. */
export async function measure(): Promise<Figure[]> {
  const node = await programPath("node24");
  const env = lambdaEnvironment(loadConfig(join(ROOT, "podless.yaml")).config);
  const empty = scratchFile("empty.mjs", "export const handler = () => {};");
  const figures: Figure[] = [];
  for (const { name } of DEFINITIONS) {
    const load = (file: string) => () => execFileSync(node, [file], { env });
    const { ours, baseline } = await compare(21, load(bundleOf(name)), load(empty));
    const target = ["analysis", "admission", "ingest"].includes(name) ? 2.5 : 3.5;
    figures.push({
      name: `Loading ${name}`,
      value: ours,
      unit: "ms",
      baseline: { name: "an empty bundle", value: baseline },
      target,
    });
  }
  // conda-forge's Node starts without a snapshot, which lengthens the baseline. Node's own builds have one.
  const here = (file: string) => () => execFileSync(process.execPath, [file], { env, stdio: "ignore" });
  const { ours, baseline } = await compare(21, here(bundleOf("analysis")), here(empty));
  const name = `Loading analysis on this Node, ${process.version}`;
  return [...figures, { name, value: ours, unit: "ms", baseline: { name: "an empty bundle", value: baseline } }];
}
