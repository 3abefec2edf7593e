import { Command, Option } from "commander";
import { runOfObject, type RunObject } from "../../shared/kinds/run-object.ts";
import { InvalidInput } from "../../shared/base/errors.ts";
import { PHASES, reasonOf, serviceOf, type Phase } from "../../shared/kinds/run.ts";
import { truncate } from "../../shared/base/text.ts";
import { formatDuration, millisecondsOf, timestamp } from "../../shared/base/time.ts";
import { caseless, withFilterOptions, type FilterOptions } from "../find-run.ts";
import { duration, pastTime, wholeNumber } from "../options.ts";
import { remoteApi } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { painted, plain, table } from "../terminal/text.ts";

interface ListOptions extends FilterOptions {
  readonly phase?: Phase;
  readonly search?: string;
  readonly since?: string;
  readonly until?: string;
  readonly limit: number;
}

export function listCommand(): Command {
  return withFilterOptions(new Command("list"))
    .description("List runs, newest first")
    .argument("[name]", "only runs of this name, or that judge this service")
    .option("--search <text>", "only runs with this in their name, service or revision, in any case")
    .option("--since <time>", "only runs that began since then, or this long ago: 2026-12-01T14:00Z, 24h", timeOrAge)
    .option("--until <time>", "only runs that began by then", timeOrAge)
    .addOption(caseless(new Option("--phase <phase>", "only runs in this phase"), PHASES))
    .option("--limit <number>", "the most runs to show", wholeNumber(1, 100_000), 500)
    .action(list);
}

function timeOrAge(text: string): string {
  return timestamp(/^\d{4}-/.test(text) ? pastTime(text) : Math.max(0, Date.now() - millisecondsOf(duration(text))));
}

async function list(name: string | undefined, options: ListOptions): Promise<void> {
  const { cluster, namespace, kind, phase, search, since, until, limit, output } = options;
  if (since && until && since > until) throw new InvalidInput("--since is later than --until, so no run can match");
  const items: RunObject[] = [];
  for await (const item of remoteApi(options).list({
    cluster,
    namespace,
    kind,
    about: name,
    search,
    since,
    until,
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
  print(...table(["ID", "PHASE", "AGE", "SERVICE", "REASON"], items.map(row)));
}

function row(object: RunObject): string[] {
  const run = runOfObject(object);
  const { id, status, createdAt } = run;
  return [
    id,
    painted(status.phase),
    formatDuration(Date.now() - createdAt),
    truncate(plain(serviceOf(run) ?? "-"), 40),
    truncate(plain(reasonOf(run) ?? ""), 100),
  ];
}
