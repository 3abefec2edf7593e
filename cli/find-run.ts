import { InvalidArgumentError, Option, type Command } from "commander";
import { InvalidInput } from "../shared/base/errors.ts";
import { KINDS } from "../shared/kinds/kinds.ts";
import { isRunId, keyOf, type Run, type RunId } from "../shared/kinds/run.ts";
import { runOfObject } from "../shared/kinds/run-object.ts";
import type { ApiClient } from "./api-client.ts";
import { outputOption, urlOption, type OutputOptions } from "./options.ts";

const MAX_CHOICES_SHOWN = 20;

export interface FilterOptions extends OutputOptions {
  readonly url?: string;
  readonly cluster?: string;
  readonly namespace?: string;
  readonly kind?: string;
}

/** The flags of the commands that look at runs. */
export function withFilterOptions(command: Command): Command {
  return command
    .addOption(urlOption())
    .addOption(ignoredConfigOption())
    .option("--cluster <name>", "only runs in this cluster")
    .option("-n, --namespace <name>", "only runs in this namespace")
    .addOption(
      caseless(
        new Option("--kind <kind>", "only runs of this kind"),
        KINDS.map(({ name }) => name),
      ),
    )
    .addOption(outputOption());
}

export function ignoredConfigOption(): Option {
  return new Option("--config <file>", "accepted, so that one set of flags serves every command").hideHelp();
}

export function caseless(option: Option, choices: readonly string[]): Option {
  return option.choices(choices).argParser((text: string) => {
    const choice = choices.find((known) => known.toLowerCase() === text.toLowerCase());
    if (choice === undefined) throw new InvalidArgumentError(`Allowed choices are ${choices.join(", ")}.`);
    return choice;
  });
}

/** An id stands for itself, and a name, or else a service, for its newest run. A child never answers for a root run. */
export async function findRun(
  api: ApiClient,
  idOrName: string,
  { cluster, namespace, kind }: FilterOptions,
): Promise<RunId> {
  if (isRunId(idOrName)) return idOrName;
  if (idOrName.includes("/"))
    throw new InvalidInput(`"${idOrName}" is not a name, and an id is cluster/namespace/kind/name/occasion`);
  const runs: Run[] = [];
  for (const filter of [{ name: idOrName }, { service: idOrName }]) {
    for await (const object of api.list({ cluster, namespace, kind, ...filter, limit: 500 }))
      runs.push(runOfObject(object));
    if (runs.length > 0) break;
  }
  const choices = choicesAmong(runs);
  const [only, second] = choices;
  if (!only) throw new InvalidInput(`no run is named "${idOrName}", or judges a service of that name`);
  if (!second) return only.id;
  const lines = [
    `"${idOrName}" may mean ${choices.length} runs. Give an id, or choose with --cluster, -n or --kind:`,
    ...choices.slice(0, MAX_CHOICES_SHOWN).map(({ id, status }) => `  ${id} (${status.phase})`),
  ];
  throw new InvalidInput(lines.map((message) => ({ path: [], message })));
}

/** The newest run of each cluster, namespace and kind, with any that the same parent started beside it. */
function choicesAmong(newestFirst: readonly Run[]): Run[] {
  const roots = newestFirst.filter(({ parent }) => parent === undefined);
  const newest = new Map<string, Run>();
  return (roots.length > 0 ? roots : newestFirst).filter((run) => {
    const { cluster, namespace, kind } = keyOf(run.id);
    const scope = `${cluster}/${namespace}/${kind}`;
    const first = newest.get(scope);
    if (!first) newest.set(scope, run);
    return !first || (run.parent !== undefined && run.parent === first.parent);
  });
}
