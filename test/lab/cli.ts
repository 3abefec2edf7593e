import { join } from "node:path";
import { type Child, type ChildOptions, type Outcome, start } from "./child.ts";
import { ROOT, scratchFolder } from "./folders.ts";

/**
 * Starts the built `podless` as a new user would: in an empty folder and home, with no kubeconfig and no AWS
 * credentials but those in `env`. The handle has `printed`, `signal`, `stop` and `exited`.
 */
export function startCli(args: readonly string[], options: ChildOptions = {}): Child {
  const home = scratchFolder("home");
  return start(process.execPath, [join(ROOT, "dist/cli/podless.js"), ...args], {
    cwd: home,
    ...options,
    env: { PATH: process.env.PATH, HOME: home, AWS_EC2_METADATA_DISABLED: "true", ...options.env },
  });
}

/** The same, to its end. */
export function runCli(args: readonly string[], options?: ChildOptions): Promise<Outcome> {
  return startCli(args, options).exited;
}
