import { Command } from "commander";
import { duration, outputOption, urlOption, withConfigOptions } from "../options.ts";
import { pauseChaos, resumeChaos } from "./chaos/pause.ts";
import { plan } from "./chaos/plan.ts";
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
      command("run", "Start a drill now, under the same checks as the schedule's")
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
