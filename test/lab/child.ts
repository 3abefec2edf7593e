import { spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import { eventually } from "./eventually.ts";
import { scratchRoot } from "./folders.ts";

export interface ChildOptions {
  /** The whole environment. By default `PATH` and an empty home, so that no developer's credentials or proxy get in. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Standard input. */
  input?: string | Uint8Array;
}

export interface Outcome {
  /** `null` if a signal ended it. */
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export type Child = ReturnType<typeof start>;

// A pipe closes however the test ends, SIGKILL included. `exec` keeps the process id, so signals reach the program.
const WATCHDOG = '(read -r _ <&3 || kill -9 $$) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-';

/** Starts a program that cannot outlive this process. */
export function start(command: string, args: readonly string[], options: ChildOptions = {}) {
  const child = spawn("/bin/sh", ["-c", WATCHDOG, "sh", command, ...args], {
    cwd: options.cwd,
    env: options.env ?? { PATH: process.env.PATH, HOME: scratchRoot() },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
  // A program need not read its input, and the watchdog may have been killed with its process group.
  child.stdin.on("error", () => undefined).end(options.input);
  const watchdog = (child.stdio[3] as Duplex).on("error", () => undefined).resume();
  child.once("exit", () => watchdog.end("\n"));

  let ended: Outcome | undefined;
  const exited = new Promise<Outcome>((resolve, reject) => {
    child.once("error", reject).once("close", (code, signal) => resolve((ended = { code, signal, ...output })));
  });

  /** Like `eventually`, but fails at once, with the program's last words, if it has ended. */
  function until<T>(check: () => T | Promise<T>, what = command) {
    let endSeen = false;
    return eventually(check, {
      what,
      timeoutMs: 150_000,
      giveUp() {
        // The check gets one look at everything that the program did.
        if (ended && endSeen) throw failure(command, ended);
        endSeen = ended !== undefined;
      },
    });
  }

  return {
    pid: child.pid!,
    /** What it has written so far. */
    output: output as Readonly<typeof output>,
    exited,
    until,
    /** Waits until either stream has a match. */
    printed: (pattern: RegExp) =>
      until(() => pattern.exec(output.stdout) ?? pattern.exec(output.stderr) ?? false, `output like ${pattern}`),
    /** Sends a signal, and waits for the end. */
    stop(signal: NodeJS.Signals = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
    /** Sends a signal, and goes on. */
    signal: (signal: NodeJS.Signals) => void child.kill(signal),
  };
}

/** Runs a program to its end, and gives its standard output. Any exit code but 0 is an error. */
export async function succeed(command: string, args: readonly string[], options?: ChildOptions): Promise<string> {
  const outcome = await start(command, args, options).exited;
  if (outcome.code !== 0) throw failure([command, ...args].join(" "), outcome);
  return outcome.stdout;
}

function failure(command: string, { code, signal, stdout, stderr }: Outcome): Error {
  return new Error(`${command} ended with ${signal ?? `exit code ${code}`}:\n${(stdout + stderr).slice(-4000)}`);
}
