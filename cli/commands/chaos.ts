import { Command } from "commander";
import { fetchPlan, formatLocalTime, HORIZON_DAYS, type GroupPlan } from "../../functions/chaos/index.ts";
import type { ChaosConfig } from "../../shared/config/chaos.ts";
import {
  duration,
  outputOption,
  urlOption,
  withConfigOptions,
  withVerdictOptions,
  type RunOptions,
} from "../options.ts";
import { note, print, printData } from "../terminal/output.ts";
import { paint, plain, table } from "../terminal/text.ts";
import { connectChosenCluster, directConfiguration } from "./chaos/cluster.ts";
import { pauseChaos, resumeChaos } from "./chaos/pause.ts";
import { runDrill } from "./chaos/run.ts";

export function chaosCommand(): Command {
  const command = (name: string, description: string): Command =>
    withConfigOptions(new Command(name)).description(description);
  // These work on the cluster itself. They still read the URL, so as never to take another cluster for the stack's.
  const direct = (name: string, description: string): Command =>
    command(name, description).addOption(urlOption().hideHelp());

  return new Command("chaos")
    .description("See, start and halt node drills")
    .addCommand(
      direct("plan", "Show each group, whether it could be hit now, and its next chance")
        .addOption(outputOption())
        .action(plan),
    )
    .addCommand(
      withVerdictOptions(command("run", "Start a drill now, under the same checks as the schedule's"))
        .argument("<group>", "a group, as the plan names it")
        .option("-y, --yes", "do not ask before taking a node")
        .option("--dry-run", "make the checks and choose a node, but touch nothing")
        .option("--timeout <duration>", "stop after this long, which never passes", duration)
        .addOption(urlOption())
        .addOption(outputOption())
        .action(runDrill),
    )
    .addCommand(
      direct("pause", "Call off the drill under way, and start no other")
        .option("--all", "in every configured cluster that has chaos on")
        .option("--reason <text>", "for whoever finds it paused")
        .action(pauseChaos),
    )
    .addCommand(
      direct("resume", "Lift the pause, and release the lock of a drill that has ended")
        .option("--all", "in every configured cluster that has chaos on")
        .option("--unlock", "also release the lock and the cordon of a drill whose process has died")
        .action(resumeChaos),
    );
}

async function plan(options: RunOptions): Promise<void> {
  const { configuration, target } = await connectChosenCluster(await directConfiguration(options), options);
  const { chaos, cluster } = target;
  const items = await fetchPlan(target);
  if (options.output) return printData({ cluster: cluster.name, dryRun: chaos.dryRun, items }, options.output);

  if (configuration.file === undefined) note("There is no podless.yaml, so this shows every pool found, as a dry run.");
  else note(`Drills in cluster "${cluster.name}" are ${chaos.dryRun ? "dry runs" : "real"}.`);
  if (items.length === 0) {
    note('There is no group. List one under "chaos.groups" in podless.yaml.');
    return;
  }

  const rows = items.map((item) => rowOf(item, chaos));
  const reasons = reasonLines(items);
  print(
    ...table(["GROUP", "POOL", "PERIOD", "NOW", "NEXT CHANCE", "NEXT ROLL"], rows),
    ...(reasons.length > 0 ? ["", ...reasons] : []),
  );
}

/** A reason that several groups share, such as a pause, is given once. */
function reasonLines(items: readonly GroupPlan[]): string[] {
  const groupsBy = new Map<string, string[]>();
  for (const { group, refusals } of items) {
    for (const reason of refusals.map(({ check, message }) => `(${check}): ${message}`))
      groupsBy.set(reason, [...(groupsBy.get(reason) ?? []), group]);
  }
  return [...groupsBy].map(([reason, groups]) => plain(`${groups.join(", ")} ${reason}`));
}

function rowOf({ group, pool, period, ready, nextChance, nextRoll }: GroupPlan, chaos: ChaosConfig): string[] {
  const when = (time: string): string =>
    Date.parse(time) <= Date.now() ? "now" : formatLocalTime(chaos, Date.parse(time));
  return [
    plain(group),
    pool.kind,
    plain(period),
    ready ? paint.green("could be hit") : paint.yellow("no"),
    nextChance === undefined ? "-" : when(nextChance),
    nextChance === undefined ? "-" : nextRoll === undefined ? `not within ${HORIZON_DAYS} days` : when(nextRoll),
  ];
}
