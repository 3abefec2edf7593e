import { Command, InvalidArgumentError, Option } from "commander";
import { InvalidInput } from "../../shared/base/errors.ts";
import { parse, suggestion } from "../../shared/base/validation.ts";
import { podScalerConfig, type PodScalerConfig } from "../../shared/config/pod-scaler.ts";
import { NONE } from "../../shared/kinds/run.ts";
import type { Fit } from "../../shared/right-sizing/fit.ts";
import type { NamespaceConstraints, Recommendation } from "../../shared/right-sizing/records.ts";
import { goalTotals, rowsOf, type Row } from "../../shared/right-sizing/rows.ts";
import { chosenCluster, type Configuration } from "../configuration.ts";
import { EXIT, exitWith } from "../exit.ts";
import { withSessionOptions } from "../options.ts";
import { writeMarkdown } from "../reports/markdown.ts";
import { withSession, type Session } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { recommendationMarkdown, recommendationTable } from "../views/recommendations.ts";
import { digestUse, scalerOptions, withFlags, type ScalerOptions } from "./recommend/recommendations.ts";
import { printMapping, readFiles, writeRequests, type WriteOptions } from "./recommend/write.ts";

interface RecommendOptions extends ScalerOptions, WriteOptions {
  readonly refresh?: boolean;
  readonly write?: readonly string[];
  readonly proposeMapping?: readonly string[];
  readonly maxStep?: number;
  readonly cpuPrice?: number;
  readonly memoryPrice?: number;
}

const ONLY = { under: ["starved", "under", "unset"], over: ["over"] } satisfies Record<string, Fit[]>;

export function recommendCommand(): Command {
  const command = withSessionOptions(new Command("recommend")).description(
    "Show what workloads request and use, or write better requests into their files",
  );
  for (const option of scalerOptions()) command.addOption(option);
  const formats = ["json", "yaml", "csv", "markdown"];
  return command
    .addOption(new Option("--only <fit>", "only what is under- or over-sized").choices(Object.keys(ONLY)))
    .option("--refresh", "with --url: have the newest usage read first")
    .option("--write <path...>", "edit the requests in these files and folders")
    .option("--dry-run", "with --write: print the diff, and change no file")
    .option("--mapping <file>", "with --write: which Helm values belong to which containers")
    .option("--max-step <fraction>", "the most of a request that one run takes away (default: 0.5)", decimal)
    .addOption(
      new Option(
        "--propose-mapping <path...>",
        "print a mapping for the Helm values in these files and folders",
      ).conflicts(["write", "output", "markdown"]),
    )
    .option("--cpu-price <amount>", "the price of one core for an hour", decimal)
    .option("--memory-price <amount>", "the price of one GiB for an hour", decimal)
    .addOption(new Option("-o, --output <format>", "print data, or the body of a pull request").choices(formats))
    .option("--markdown <file>", "also write the Markdown to a file")
    .action(recommend);
}

function decimal(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a plain number, such as 0.04.");
}

async function recommend(options: RecommendOptions): Promise<void> {
  const { namespace, only, refresh, write, proposeMapping, markdown } = options;
  const overrides = checkedOverrides(options);
  if (markdown !== undefined) writeMarkdown(markdown, ["## Right-sizing", "podless ended before it had a result."]);
  const paths = write ?? proposeMapping;
  const files = paths && readFiles(paths, options);

  const adjust = (given: Configuration): Configuration =>
    withFlags(given, options, namespace === undefined ? undefined : [namespace]);
  await withSession(options, { adjust }, async (session) => {
    const cluster = chosenCluster(session, options);
    if ((!session.url || refresh) && !(await digestUse(session, cluster))) return;
    const { items, metadata } = await session.api.recommendations(cluster, { namespace });
    const settings = withOverrides(metadata.settings, overrides);
    const rows = rowsOf(items, settings);
    const lacksData = rows.every(({ fit }) => fit === "unknown");
    if (lacksData) exitWith(EXIT.inconclusive);
    if (session.url) {
      const { coveredUntil } = metadata;
      note(coveredUntil ? `Usage up to ${plain(coveredUntil)}.` : "No usage has been read yet: try --refresh.");
      if (coveredUntil && namespace !== undefined && items.length === 0)
        await noteNamespace(session, cluster, namespace);
    }

    if (!files) {
      const fits: readonly Fit[] | undefined = only && ONLY[only];
      await show(fits ? rows.filter(({ fit }) => fits.includes(fit)) : rows, settings, options);
    } else if (proposeMapping) await printMapping(items, files);
    else await writeRequests(items, { ...files, settings, facts: await factsOf(session, cluster, items) }, options);
    if (files && lacksData) note("That is only because no workload has enough usage to judge its requests by.");
  });
}

type Overrides = Pick<PodScalerConfig, "lowering" | "prices">;

/** Refuses flags that do not go together, and gives the settings that the others stand for. */
function checkedOverrides(options: RecommendOptions): Overrides {
  const { write, dryRun, mapping, output, maxStep, cpuPrice: cpu, memoryPrice: memory } = options;
  if (!write && dryRun) throw new InvalidInput("--dry-run goes with --write PATH");
  if (!write && !options.proposeMapping && mapping) throw new InvalidInput("--mapping goes with --write PATH");
  if (write && output === "csv") throw new InvalidInput("--write prints json, yaml or markdown, but not csv");
  if ((cpu === undefined) !== (memory === undefined))
    throw new InvalidInput("give both --cpu-price and --memory-price");
  return parse(podScalerConfig, { lowering: { maxStep }, prices: cpu === undefined ? undefined : { cpu, memory } });
}

function withOverrides(settings: PodScalerConfig, { lowering, prices }: Overrides): PodScalerConfig {
  return {
    ...settings,
    lowering: { ...settings.lowering, maxStep: lowering?.maxStep ?? settings.lowering?.maxStep },
    prices: prices ? { ...settings.prices, ...prices } : settings.prices,
  };
}

async function noteNamespace(session: Session, cluster: string, namespace: string): Promise<void> {
  const known = (await session.api.recommendations(cluster, {})).items.map((item) => item.namespace);
  note(
    plain(`No workload has been seen in the namespace "${namespace}".${suggestion(namespace, [...new Set(known)])}`),
  );
}

/** The LimitRanges and autoscalers that a stack has read from the cluster. */
async function factsOf(
  session: Session,
  cluster: string,
  items: readonly Recommendation[],
): Promise<Map<string, NamespaceConstraints>> {
  const found = new Map<string, NamespaceConstraints>();
  for (const namespace of new Set(session.url ? items.map((item) => item.namespace) : [])) {
    // No workload has this key, so the answer is only what comes with every page.
    const { facts } = (await session.api.recommendations(cluster, { namespace, workload: NONE })).metadata;
    if (facts) found.set(namespace, facts);
  }
  return found;
}

async function show(rows: readonly Row[], settings: PodScalerConfig, options: RecommendOptions): Promise<void> {
  const { output, markdown } = options;
  if (markdown !== undefined) writeMarkdown(markdown, recommendationMarkdown(rows, settings));
  if (output === "csv") print(...(await import("../views/recommendations-csv.ts")).recommendationCsv(rows).split("\n"));
  else if (output === "markdown") print(...recommendationMarkdown(rows, settings).join("\n\n").split("\n"));
  else if (output) {
    const items = rows.map(({ percentiles: _forCharts, ...row }) => row);
    await printData({ items, totals: goalTotals(rows, settings) }, output);
  } else if (rows.length === 0) note("No workloads.");
  else print(...recommendationTable(rows, settings));
}
