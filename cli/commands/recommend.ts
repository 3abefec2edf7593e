import { Command, Option } from "commander";
import type { Fit } from "../../shared/right-sizing/amounts.ts";
import { chosenCluster, type Configuration } from "../configuration.ts";
import { EXIT, exitWith } from "../exit.ts";
import { withSessionOptions } from "../options.ts";
import { withSession } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { recommendationTable, rowsOf, type Row } from "../views/recommendations.ts";
import { digestUse, scalerOptions, withFlags, type ScalerOptions } from "./recommend/recommendations.ts";

interface RecommendOptions extends ScalerOptions {
  readonly only?: keyof typeof ONLY;
  readonly refresh?: boolean;
  readonly output?: "json" | "yaml" | "csv";
}

const ONLY = { under: ["starved", "under", "unset"], over: ["over"] } satisfies Record<string, Fit[]>;

export function recommendCommand(): Command {
  const command = withSessionOptions(new Command("recommend")).description(
    "Show what workloads request, and what they use",
  );
  for (const option of scalerOptions()) command.addOption(option);
  return command
    .addOption(new Option("--only <fit>", "only what is under- or over-sized").choices(Object.keys(ONLY)))
    .option("--refresh", "with --url: have the newest use read first")
    .addOption(new Option("-o, --output <format>", "print the result as JSON or YAML").choices(["json", "yaml", "csv"]))
    .action(recommend);
}

async function recommend(options: RecommendOptions): Promise<void> {
  const { namespace, only, refresh } = options;
  const adjust = (given: Configuration): Configuration =>
    withFlags(given, options, namespace === undefined ? undefined : [namespace]);
  await withSession(options, { adjust }, async (session) => {
    const cluster = chosenCluster(session, options);
    if ((!session.url || refresh) && !(await digestUse(session, cluster))) return;
    const { items, metadata } = await session.api.recommendations(cluster, { namespace });
    const rows = rowsOf(items);
    if (rows.every(({ fit }) => fit === "unknown")) exitWith(EXIT.inconclusive);
    if (session.url) {
      const { coveredUntil } = metadata;
      note(coveredUntil ? `Use up to ${plain(coveredUntil)}.` : "No use has been read yet: try --refresh.");
    }
    const fits: readonly Fit[] | undefined = only && ONLY[only];
    await show(fits ? rows.filter(({ fit }) => fits.includes(fit)) : rows, options);
  });
}

async function show(rows: readonly Row[], { output }: RecommendOptions): Promise<void> {
  if (output === "csv") print(...(await import("../views/recommendations-csv.ts")).recommendationCsv(rows).split("\n"));
  else if (output) await printData({ items: rows }, output);
  else if (rows.length === 0) note("No workloads.");
  else print(...recommendationTable(rows));
}
