import { isRunId } from "../shared/kinds/run-id.ts";

/** The command line as people type it, in the order that the parser needs. */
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
