import { InvalidArgumentError, Option, type Command } from "commander";
import { InvalidInput } from "../shared/base/errors.ts";
import { KINDS } from "../shared/kinds/kinds.ts";
import { isRunId, type RunId } from "../shared/kinds/run.ts";
import { runOfObject } from "../shared/kinds/run-object.ts";
import type { ApiClient } from "./api-client.ts";
import { outputOption, urlOption, type OutputOptions } from "./options.ts";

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

/** An id stands for itself, and a name for its newest run. */
export async function findRun(
  api: ApiClient,
  idOrName: string,
  { cluster, namespace, kind }: FilterOptions,
): Promise<RunId> {
  if (isRunId(idOrName)) return idOrName;
  if (idOrName.includes("/"))
    throw new InvalidInput(`"${idOrName}" is not a name, and an id is cluster/namespace/kind/name/occasion`);
  for await (const object of api.list({ cluster, namespace, kind, name: idOrName, limit: 1 }))
    return runOfObject(object).id;
  throw new InvalidInput(`no run is named "${idOrName}"`);
}
