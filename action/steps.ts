// The GitHub Action's two steps. Node 24 runs this file as it is.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as core from "@actions/core";
import { join as quoted, split } from "shlex";
import { messageOf } from "../shared/base/errors.ts";
import { codeBlock } from "../shared/base/markdown.ts";

const CLI = join(import.meta.dirname, "../dist/cli/podless.js");
/** A finding, or a fault in a file, as podless prints it. */
const LOCATED = /^(.+?):(\d+):(\d+) {2}(?:(warning|error): )?(.*)$/;
const MAX_LINES_IN_SUMMARY = 200;
/** A run has two minutes to clean up, and GitHub gives a cancelled job five. */
const MAX_CLEAN_UP_SECONDS = 150;

/** What a command leaves in the step's own folder. */
const FILES = { summary: "summary.md", outputs: "outputs", stdout: "stdout" };

export async function main(): Promise<void> {
  try {
    const folder = mkdtempSync(join(process.env.RUNNER_TEMP ?? "", "podless-"));
    writeFileSync(join(folder, "podless"), `#!/bin/sh\nexec ${quoted([process.execPath, CLI])} "$@"\n`, {
      mode: 0o755,
    });
    core.addPath(folder);
    const words = commandWords();
    if (words.length > 0) report(folder, words, await run(folder, words));
  } catch (error) {
    core.setFailed(messageOf(error));
  }
}

/** The runner kills a cancelled step after ten seconds, but not its child, which may still be uncordoning a node. */
export async function post(): Promise<void> {
  const pid = Number(core.getState("pid"));
  core.info("Waiting for podless to stop its run.");
  for (let waited = 0; isRunning(pid); waited++) {
    if (waited === MAX_CLEAN_UP_SECONDS) {
      core.warning("podless has not finished cleaning up after its run.");
      return;
    }
    await sleep(1000);
  }
  addSummary(read(core.getState("folder"), FILES.summary));
}

function commandWords(): string[] {
  const command = core.getInput("command");
  const args = core.getMultilineInput("args").filter(Boolean);
  if (command === "none" && args.length > 0) throw new Error('The input "args" is given, but "command" is not.');
  if (command === "none") return [];
  const variable = [...command.matchAll(/\$\{?(\w+)\}?/g)].find(([, name = ""]) => name in process.env)?.[0];
  if (variable)
    throw new Error(
      `No shell reads the command, so ${variable} would stay as it is. Use an expression such as \${{ github.sha }}, in the input "args".`,
    );
  const words = split(command.replace(/^podless(\s|$)/, ""));
  // A command with no words comes from a variable that was not set, and must not look like a pass.
  if (words.length === 0)
    throw new Error('The input "command" is empty. Leave it out to only put podless on the PATH.');
  return [...words, ...args.map((arg) => `--arg=${arg}`)];
}

interface Ended {
  readonly code: number;
  readonly stderr: readonly string[];
}

async function run(folder: string, words: readonly string[]): Promise<Ended> {
  const cwd = resolve(core.getInput("working-directory"));
  if (!existsSync(cwd)) throw new Error(`The working-directory ${cwd} does not exist. Is the repository checked out?`);
  const env = {
    ...process.env,
    PODLESS_MARKDOWN: join(folder, FILES.summary),
    PODLESS_OUTPUTS: join(folder, FILES.outputs),
    PODLESS_STOP_ON_INTERRUPT: "true",
  };
  writeFileSync(join(folder, FILES.stdout), "");
  const child = spawn(process.execPath, [CLI, ...words], { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  // A cancelled step gets SIGINT and then SIGTERM. Passing on the second would cut the clean-up short.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.killed || child.kill("SIGINT"));
  core.saveState("folder", folder);
  core.saveState("pid", child.pid);

  const stderr: string[] = [];
  child.stdout.on("data", (bytes: Buffer) => appendFileSync(join(folder, FILES.stdout), bytes));
  createInterface(child.stdout).on("line", (line) => show(line, cwd));
  createInterface(child.stderr).on("line", (line) => {
    stderr.push(line);
    show(line, cwd);
  });
  await once(child, "close");
  return { code: child.exitCode ?? 130, stderr };
}

/** A line about a place in a file becomes an annotation, which the log shows too. */
function show(line: string, cwd: string): void {
  const [, file = "", row, column, severity, message] = LOCATED.exec(line) ?? [];
  if (message === undefined || !existsSync(resolve(cwd, file))) {
    core.info(line);
    return;
  }
  (severity === "warning" ? core.warning : core.error)(line, {
    file: relative(process.env.GITHUB_WORKSPACE ?? "", resolve(cwd, file)),
    startLine: Number(row),
    startColumn: Number(column),
  });
}

function report(folder: string, words: readonly string[], { code, stderr }: Ended): void {
  const written = (name: string): string =>
    new RegExp(`^${name}=(.*)`, "m").exec(read(folder, FILES.outputs))?.[1] ?? "";
  const [verdict, id] = [written("verdict"), written("run")];
  // Without a run, the command's last words say why it ended.
  const reason = (id === "" ? stderr.findLast((line) => !line.startsWith("(add --help")) : written("reason")) ?? "";
  const outputs = { verdict, reason, run: id, "exit-code": code, "stdout-file": join(folder, FILES.stdout) };
  for (const [name, value] of Object.entries(outputs)) core.setOutput(name, value);

  const stdout = read(folder, FILES.stdout);
  const printed = [...stdout.split("\n").filter(Boolean), ...stderr].slice(-MAX_LINES_IN_SUMMARY);
  const heading = `## ${code === 0 ? "✅" : "❌"} podless exited with ${code}`;
  const isMarkdown = code === 0 && / (-o|--output)[ =]?markdown\b/.test(words.join(" "));
  addSummary(id !== "" ? read(folder, FILES.summary) : isMarkdown ? stdout : `${heading}\n\n${codeBlock(printed)}\n`);

  if (code !== 0) core.error(reason, { title: `podless: ${verdict || `exit code ${code}`}` });
  core.saveState("reported", true);
  process.exitCode = code;
}

function addSummary(markdown: string): void {
  appendFileSync(process.env.GITHUB_STEP_SUMMARY ?? "", markdown);
}

function read(folder: string, file: string): string {
  return existsSync(join(folder, file)) ? readFileSync(join(folder, file), "utf8") : "";
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
