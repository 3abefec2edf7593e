import { spawn, type ChildProcess, type StdioOptions } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Starts the built CLI. The demo stays on this machine, whatever stack or cluster the environment points to. */
export function podless(args: readonly string[], stdio: StdioOptions): ChildProcess {
  const { PODLESS_URL: _url, PODLESS_CONFIG_FILE: _file, ...env } = process.env;
  return spawn(process.execPath, ["dist/cli/podless.js", ...args], { cwd: ROOT, env, stdio });
}

export async function exitCodeOf(child: ChildProcess): Promise<number | null> {
  await once(child, "exit");
  return child.exitCode;
}
