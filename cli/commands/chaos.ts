import { Command } from "commander";
import {
  fetchPlan,
  fetchWeaknesses,
  FORECAST_DAYS,
  formatLocalTime,
  HORIZON_DAYS,
  type GroupPlan,
  type Weakness,
} from "../../functions/chaos/index.ts";
import { counted } from "../../shared/base/text.ts";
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
    .description("See, start and halt drills")
    .addCommand(
      direct("plan", "Show when each group would have a drill, and which workloads would not survive one")
        .addOption(outputOption())
        .action(plan),
    )
    .addCommand(
      withVerdictOptions(command("run", "Start a drill now, under the same checks as the schedule's"))
        .argument("<group>", "a group's name, as podless chaos plan lists it")
        .option("-y, --yes", "do not ask before taking anything")
        .option("--node <name>", "take this node of the group")
        .option("-l, --selector <labels>", "take a node with these labels")
        .option("--zone <name>", "take a node in this zone")
        .option("--workload <namespace/type/name>", "take a node that hosts this workload")
        .option("--dry-run", "make the checks and choose a victim, but touch nothing")
        .option("--timeout <duration>", "stop the run after this long, as Inconclusive", duration)
        .addOption(urlOption())
        .addOption(outputOption())
        .action(runDrill),
    )
    .addCommand(
      direct("pause", "Call off the drill under way, and start no other")
        .option("--all", "in every configured cluster that has chaos on")
        .option("--reason <text>", "why, for whoever finds the drills paused")
        .action(pauseChaos),
    )
    .addCommand(
      direct("resume", "Lift the pause, and release the lock of a drill that has ended")
        .option("--all", "in every configured cluster that has chaos on")
        .option("--unlock", "also release the lock and the cordons of a drill whose process has died")
        .action(resumeChaos),
    );
}

async function plan(options: RunOptions): Promise<void> {
  const { configuration, target } = await connectChosenCluster(await directConfiguration(options), options);
  const { chaos, cluster } = target;
  const items = await fetchPlan(target);
  const weaknesses = await fetchWeaknesses(target);
  if (options.output)
    return printData({ cluster: cluster.name, dryRun: chaos.dryRun, items, weaknesses }, options.output);

  if (configuration.file === undefined) note("There is no podless.yaml, so this shows every pool found, as a dry run.");
  else note(`Drills in cluster "${cluster.name}" are ${chaos.dryRun ? "dry runs" : "real"}.`);
  if (items.length === 0) note('There is no group. List one under "chaos.groups" in podless.yaml.');

  const heads = ["GROUP", "POOL", "PERIOD", "NOW", "WINDOW OPEN", "NEXT DRILL", "FAULT", `IN ${FORECAST_DAYS} DAYS`];
  const parts = [
    items.length > 0
      ? table(
          heads,
          items.map((item) => rowOf(item, chaos)),
        )
      : [],
    reasonLines(items),
    weaknessLines(weaknesses),
  ];
  print(...parts.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines)));
}

function weaknessLines(weaknesses: readonly Weakness[]): string[] {
  if (weaknesses.length === 0) return [];
  const rows = weaknesses.map(({ workload, message }, index) => [
    workload === weaknesses[index - 1]?.workload ? "" : plain(workload),
    plain(message),
  ]);
  return table(["WORKLOAD", "WHY IT MAY NOT SURVIVE"], rows);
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

function rowOf(item: GroupPlan, chaos: ChaosConfig): string[] {
  const { group, pool, fault, period, timeZone, ready, nextChance, nextRoll, expectedDrills } = item;
  const when = (time: string): string =>
    Date.parse(time) <= Date.now() ? "now" : formatLocalTime(chaos, Date.parse(time));
  const isMissing = item.refusals.some(({ check }) => check === "group");
  const isScheduled = nextChance !== undefined && period !== "never" && !isMissing;
  const drills = expectedDrills === undefined || isMissing ? "-" : counted(expectedDrills, "drill");
  return [
    plain(group),
    pool?.kind ?? "-",
    plain(timeZone ? `${period} ${timeZone}` : period),
    ready ? paint.green("could be hit") : paint.yellow("no"),
    nextChance === undefined ? "-" : when(nextChance),
    !isScheduled ? "-" : nextRoll === undefined ? `not within ${HORIZON_DAYS} days` : when(nextRoll),
    fault,
    isScheduled && !timeZone && expectedDrills ? `about ${drills}` : drills,
  ];
}
