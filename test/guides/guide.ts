// Follows a page of docs/guides as a reader would: it saves the files, types the commands, and compares what they print.

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { type Child, start } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { ROOT, scratchFile, scratchFolder } from "../lab/folders.ts";

interface Setting {
  /** Added to the reader's environment, as `KUBECONFIG` is. */
  env?: NodeJS.ProcessEnv;
  /** The path of each program that the reader has besides `podless`, by its name. */
  programs?: Record<string, string>;
  /** For each text of the page, such as an address, what it is here. */
  replace?: Record<string, string>;
  /** What differs from run to run in the output, beyond times and generated ids. Each needs the flag `g`. */
  varies?: RegExp[];
  /** By how a command starts: what is done in its place, where it needs AWS or GitHub. It may return the output. */
  standIns?: Record<string, () => Promise<string | undefined>>;
  /** By how a command starts: what the rest of the world does while it runs, such as a controller that is played. */
  meanwhile?: Record<string, (command: Child) => Promise<unknown>>;
}

type Step = { file: string; text: string } | { command: string; shown: string };

/** The end of a pod's name, a time of day, a duration, and a generated id. */
const VARIES = [
  /-[bcdf4-9]{6,10}(-[a-z0-9]{5})?\b/g,
  /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
  /\b(\d+h)?(\d+m)?\d+(\.\d+)?m?s\b|\b\d+m(?= |$)/gm,
  /\b[0-9a-f]{12,}\b/g,
];
/** A reader runs these again until the cluster has caught up. */
const READS = /^(kubectl( -n \S+)? get|podless (get|list|status))\b/;

/**
 * A code block whose first line is a comment with a file's name is saved under that name. In a `console` block, each
 * line after `$ ` is run, and must print the lines below it. There, `...` stands for any text, and on a line of its own for any number of lines.
 * A command with no output shown must succeed, and one that ends in `&` goes on until the test ends. Call this in a test.
 */
export function openGuide(name: string, setting: Setting = {}) {
  const { replace = {}, varies = [], standIns = {}, meanwhile = {} } = setting;
  const written = readFileSync(join(ROOT, "docs/guides", `${name}.md`), "utf8");
  const page = Object.entries(replace).reduce((text, [shown, real]) => text.replaceAll(shown, real), written);
  const steps = stepsOf(page);
  const folder = scratchFolder("reader");
  const shell = openShell(folder, setting);
  const background: Child[] = [];
  onTestFinished(async ({ task }) => {
    await Promise.all(background.map((child) => child.stop()));
    if (task.result?.state !== "fail") expect(steps, "the steps that the test left out").toEqual([]);
  });

  function compare(printed: string, shown: string, what: string) {
    const plain = (text: string) =>
      [...varies, ...VARIES]
        .reduce((each, pattern) => each.replace(pattern, "~"), text)
        .replace(/ +/g, " ")
        .replace(/^ | $/gm, "")
        .trim();
    const escaped = (line: string) => line.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const lines = plain(shown).split("\n");
    const pattern = lines
      .map((line) => (line === "..." ? "(?:.*\n)*" : `${line.split("...").map(escaped).join(".*")}\n`))
      .join("");
    if (!new RegExp(`^${pattern}$`).test(`${plain(printed)}\n`)) expect(printed.trim(), what).toBe(shown.trim());
  }

  async function type({ command, shown }: { command: string; shown: string }) {
    const find = <T>(table: Record<string, T>) => Object.entries(table).find(([key]) => command.startsWith(key))?.[1];
    const standIn = find(standIns);
    if (standIn) return standIn().then((printed) => compare(printed ?? shown, shown, command));
    if (command.endsWith(" &")) {
      const child = shell.start(`exec ${command.slice(0, -2)}`);
      background.push(child);
      return child.until(() => compare(child.output.stdout, `${shown}...`, command), command);
    }
    const attempt = async () => {
      const child = shell.start(command);
      const [{ code, stdout }] = await Promise.all([child.exited, find(meanwhile)?.(child)]);
      if (shown.trim() === "") expect(code, `${command}\n${stdout}`).toBe(0);
      else compare(stdout, shown, command);
    };
    return READS.test(command) ? eventually(attempt, { what: command, timeoutMs: 200_000 }) : attempt();
  }

  return {
    /** Where the reader works. */
    folder,
    /** Takes the next steps, up to the command that starts with `before`, or else to the page's end. */
    async follow({ before }: { before?: string } = {}) {
      const count = before ? steps.findIndex((step) => "command" in step && step.command.startsWith(before)) : Infinity;
      expect(count, `the command ${before}`).not.toBe(-1);
      for (const step of steps.splice(0, count)) {
        if ("command" in step) await type(step);
        else {
          mkdirSync(dirname(join(folder, step.file)), { recursive: true });
          writeFileSync(join(folder, step.file), step.text);
        }
      }
    },
    /** Compares what went elsewhere than to the terminal with the `text` block that has `words` in it. */
    shows(printed: string, words: string) {
      const block = blocksOf(page).find(({ language, text }) => language === "text" && text.includes(words));
      compare(printed, block!.text, words);
    },
  };
}

function blocksOf(page: string) {
  return [...page.matchAll(/^```(\w*)\n([^]*?)^```$/gm)].map(([, language, text]) => ({ language, text: text! }));
}

function stepsOf(page: string): Step[] {
  return blocksOf(page).flatMap(({ language, text }): Step[] => {
    if (language === "sh") throw new Error(`A guide's commands go in a console block, so that they are run:\n${text}`);
    const file = /^# ([\w./-]+\.\w+)\n/.exec(text)?.[1];
    if (language !== "console") return file ? [{ file, text }] : [];
    const typed = text.split(/^\$ /m).slice(1);
    return typed.map((each) => {
      const [, command, shown] = /^((?:.*\\\n)*.*)\n([^]*)$/.exec(each)!;
      return { command: command!, shown: shown! };
    });
  });
}

/** Each command has a Bash of its own, which takes over the variables, the folder and `$?` of the one before. */
function openShell(cwd: string, { env, programs = {} }: Setting) {
  const bin = scratchFolder("bin");
  const podless = `#!/bin/sh\nexec '${process.execPath}' '${join(ROOT, "dist/cli/podless.js")}' "$@"\n`;
  writeFileSync(join(bin, "podless"), podless, { mode: 0o755 });
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(bin, name));
  const state = scratchFile("state", "");
  const save = `code=$?; { export -p; printf 'cd %q\\n(exit %d)\\n' "$PWD" $code; } >'${state}'; exit $code`;
  const variables = { PATH: bin + delimiter + process.env.PATH, HOME: scratchFolder("home"), ...env };
  return {
    start: (command: string) =>
      start("bash", ["-c", `exec 2>&1; . '${state}'\n${command}\n${save}`], {
        cwd,
        env: { AWS_EC2_METADATA_DISABLED: "true", ...variables },
      }),
  };
}
