import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { start } from "../lab/child.ts";
import { ROOT, scratchFile, scratchFolder } from "../lab/folders.ts";
import { programPath } from "../lab/programs.ts";

/** Plays GitHub's runner for one step: it starts what `action.yml` names, and reads the files that a step may write. */
export async function startStep(inputs: Record<string, string>, { workspace = ROOT, action = ROOT, env = {} } = {}) {
  const { runs, ...declared } = parse(readFileSync(join(action, "action.yml"), "utf8"));
  const node = await programPath(runs.using);
  const names = ["GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"];
  const files = Object.fromEntries(names.map((name) => [name, scratchFile(name, "")]));
  const read = (name: string) => readFileSync(files[name]!, "utf8");
  const pairs = (name: string) =>
    [...read(name).matchAll(/^(.+)<<(.+)\n([^]*?)\n\2$/gm)].map(([, key, , value]) => [key, value]);
  // These go through `env`, since a shell drops a variable with a hyphen in its name.
  const given = Object.entries<any>(declared.inputs).map(
    ([name, input]) => `INPUT_${name.toUpperCase()}=${inputs[name] ?? input.default ?? ""}`,
  );
  const variables = {
    PATH: process.env.PATH,
    HOME: scratchFolder("home"),
    AWS_EC2_METADATA_DISABLED: "true",
    ...env,
    GITHUB_WORKSPACE: workspace,
    RUNNER_TEMP: scratchFolder("runner"),
    ...files,
  };
  return {
    main: start("env", [...given, node, join(action, runs.main)], { cwd: workspace, env: variables }),
    post() {
      const state = Object.fromEntries(pairs("GITHUB_STATE").map(([key, value]) => [`STATE_${key}`, value]));
      return start(node, [join(action, runs.post)], { cwd: workspace, env: { ...variables, ...state } });
    },
    declaredOutputs: Object.keys(declared.outputs),
    outputs: () => Object.fromEntries(pairs("GITHUB_OUTPUT")),
    summary: () => read("GITHUB_STEP_SUMMARY"),
    path: () => read("GITHUB_PATH").trim(),
  };
}
