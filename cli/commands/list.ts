import { Command, Option } from "commander";
import { runOfObject, type RunObject } from "../../shared/kinds/run-object.ts";
import { PHASES, type Phase } from "../../shared/kinds/run.ts";
import { truncate } from "../../shared/base/text.ts";
import { formatDuration } from "../../shared/base/time.ts";
import { caseless, withFilterOptions, type FilterOptions } from "../find-run.ts";
import { wholeNumber } from "../options.ts";
import { remoteApi } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { painted, plain, table } from "../terminal/text.ts";

interface ListOptions extends FilterOptions {
  readonly phase?: Phase;
  readonly limit: number;
}

export function listCommand(): Command {
  return withFilterOptions(new Command("list"))
    .description("List runs, newest first")
    .argument("[name]", "only runs of this name")
    .addOption(caseless(new Option("--phase <phase>", "only runs in this phase"), PHASES))
    .option("--limit <number>", "the most runs to show", wholeNumber(1, 100_000), 500)
    .action(list);
}

async function list(name: string | undefined, options: ListOptions): Promise<void> {
  const { cluster, namespace, kind, phase, limit, output } = options;
  const items: RunObject[] = [];
  for await (const item of remoteApi(options).list({
    cluster,
    namespace,
    kind,
    name,
    phase,
    limit: Math.min(limit + 1, 500),
  })) {
    if (items.length === limit) {
      note(`There are more runs than these ${limit}: raise --limit to see them.`);
      break;
    }
    items.push(item);
  }
  if (output) return printData({ items }, output);
  if (items.length === 0) {
    note("No runs.");
    return;
  }
  print(...table(["ID", "PHASE", "AGE", "MESSAGE"], items.map(row)));
}

function row(object: RunObject): string[] {
  const { id, status, createdAt } = runOfObject(object);
  return [
    id,
    painted(status.phase),
    formatDuration(Date.now() - createdAt),
    truncate(plain(status.message ?? ""), 100),
  ];
}
