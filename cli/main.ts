#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { InvalidInput, messageOf, problemText } from "../shared/base/errors.ts";
import { InvalidFile, locatedText } from "../shared/manifests/located.ts";
import { COMMANDS, HEADINGS } from "./commands/commands.ts";
import { EXIT, exitCode, type ExitCode } from "./exit.ts";
import { flushOutput, note } from "./terminal/output.ts";
import { isRunId } from "../shared/kinds/run.ts";

/** Subcommands do not inherit these settings from a program that they are added to. */
function throwingOnExit(command: Command): Command {
  command.commands.forEach(throwingOnExit);
  return command.exitOverride().showHelpAfterError("(add --help to see how it is used)");
}

async function main(args: readonly string[]): Promise<ExitCode> {
  const program = new Command("podless").description(manifest.description).version(manifest.version);
  // Only help needs them all.
  const named = Object.entries(COMMANDS).find(([name]) => name === args[0]);
  for (const [name, load] of named ? [named] : Object.entries(COMMANDS))
    program.commandsGroup(HEADINGS[name] ?? program.commandsGroup()).addCommand(await load());
  program.helpCommand(true);
  await throwingOnExit(program).parseAsync(args, { from: "user" });
  return exitCode();
}

function report(error: unknown): ExitCode {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  const [first = "", ...rest] = linesOf(error);
  note(error instanceof InvalidFile ? first : `podless: ${first}`, ...rest);
  return error instanceof InvalidFile || error instanceof InvalidInput ? EXIT.usage : EXIT.error;
}

/** One line for each problem, since a line break inside a message may be someone else's. */
function linesOf(error: unknown): string[] {
  if (process.env.PODLESS_DEBUG && error instanceof Error) return (error.stack ?? "").split("\n");
  if (error instanceof InvalidFile) return error.problems.map(locatedText);
  return error instanceof InvalidInput ? error.problems.map(problemText) : [messageOf(error)];
}

async function leave(code: ExitCode): Promise<never> {
  await flushOutput();
  process.exit(code);
}

// A process that runs out of work before it has a verdict must not look like a pass, nor a crash like a Failed.
process.exitCode = EXIT.error;
process.on("uncaughtException", (error) => void leave(report(error)));
// The SDK's notice about Node's age is nothing that our users can act on.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

await leave(await main(arranged(process.argv.slice(2))).catch(report));

/** Reorders the arguments from the way that people type them into the order that the parser needs. */
export function arranged(args: readonly string[]): string[] {
  return idsLast(commandFirst(args));
}

/** kubectl takes flags before the command too. All that may stand there take a value. */
function commandFirst(args: readonly string[]): string[] {
  let index = 0;
  while (args[index]?.startsWith("-")) index += /^--[^=]+$|^-[a-z]$/.test(args[index] ?? "") ? 2 : 1;
  const name = args[index];
  return name === undefined ? [...args] : [name, ...args.toSpliced(index, 1)];
}

/** The id of a run that has no cluster starts with "-", and would be taken for a flag. */
function idsLast(args: string[]): string[] {
  const ids = args.filter((arg) => arg.startsWith("-") && isRunId(arg));
  return ids.length === 0 || args.includes("--") ? args : [...args.filter((arg) => !ids.includes(arg)), "--", ...ids];
}
