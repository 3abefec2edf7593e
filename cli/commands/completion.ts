import { Argument, Command, type Option } from "commander";
import { readConfiguration } from "../configuration.ts";
import { print } from "../terminal/output.ts";
import { COMMANDS } from "./commands.ts";

/** Each asks podless what may come next, so it stays right after an upgrade. With no answer it completes a file's name. */
const SCRIPTS = {
  bash: [
    "_podless() {",
    "  local IFS=$'\\n'",
    '  COMPREPLY=($(podless completion --next -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))',
    "}",
    "complete -o default -F _podless podless",
  ],
  zsh: [
    "#compdef podless",
    "_podless() {",
    '  local -a next=(${(f)"$(podless completion --next -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})',
    "  if (( $#next )); then compadd -a next; else _files; fi",
    "}",
    'if [[ "$funcstack[1]" == _podless ]]; then _podless; else compdef _podless podless; fi',
  ],
  fish: [
    "function __podless_next",
    '    set -l current "$(commandline -ct)"',
    "    podless completion --next -- (commandline -opc)[2..] $current 2>/dev/null | string match -r '.+'",
    "    or __fish_complete_path $current",
    "end",
    "complete -c podless -f -a '(__podless_next)'",
  ],
};

export function completionCommand(): Command {
  const command = new Command("completion")
    .description("Print a script that makes Tab complete podless's commands and flags")
    .addArgument(new Argument("[shell]", "your shell").choices(Object.keys(SCRIPTS)))
    .addHelpText("after", '\nAdd this to ~/.bashrc or ~/.zshrc:\n  eval "$(podless completion SHELL)"');
  command.addOption(command.createOption("--next", "print what may follow the words after --").hideHelp());
  // The words that are being completed are no shell's name.
  command.on("option:next", () => command.allowExcessArguments().registeredArguments[0]?.argParser((word) => word));
  return command.action(async (shell: keyof typeof SCRIPTS | undefined, { next }: { next?: boolean }) => {
    if (next) print(...(await completions(command.args)));
    else print(...SCRIPTS[shell ?? command.error(`error: name your shell: ${Object.keys(SCRIPTS).join(", ")}`)]);
  });
}

/** What the last of the words may become. */
async function completions(words: readonly string[]): Promise<string[]> {
  const typed = words.at(-1) ?? "";
  // Bash makes three words of --flag=value.
  const before = words.slice(0, -1).filter((word) => word !== "=");
  return (await candidates(before, typed)).filter((each) => each.startsWith(typed));
}

async function candidates([name, ...rest]: readonly string[], typed: string): Promise<readonly string[]> {
  if (name === undefined || name === "help")
    return typed.startsWith("-") ? ["--help", "--version"] : Object.keys(COMMANDS);
  const top = await Object.entries(COMMANDS).find(([each]) => each === name)?.[1]();
  if (!top) return [];
  const command = top.commands.find((each) => each.name() === rest[0]) ?? top;
  const options = command.createHelp().visibleOptions(command);
  const open = options.find(({ short, long, required }) => required && [short, long].includes(rest.at(-1) ?? ""));
  if (open) return valuesOf(open, rest);
  if (typed.startsWith("-")) return options.flatMap(({ long }) => long ?? []);
  if (command.commands.length > 0) return command.commands.map((each) => each.name());
  const [argument] = command.registeredArguments;
  return argument?.name().startsWith("cluster") ? clusterNames(rest) : (argument?.argChoices ?? []);
}

async function valuesOf(option: Option, words: readonly string[]): Promise<readonly string[]> {
  return option.long === "--cluster" ? clusterNames(words) : (option.argChoices ?? []);
}

async function clusterNames(words: readonly string[]): Promise<string[]> {
  const config = words.includes("--config") ? words[words.indexOf("--config") + 1] : process.env.PODLESS_CONFIG_FILE;
  return Object.keys((await readConfiguration({ config })).config.clusters);
}
