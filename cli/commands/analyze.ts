import { Command } from "commander";
import { InvalidInput } from "../../shared/base/errors.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { planMetrics } from "../../shared/kinds/analysis-run/plan.ts";
import type { Manifest } from "../../shared/kinds/manifest.ts";
import { NONE } from "../../shared/kinds/run.ts";
import { readConfiguration } from "../configuration.ts";
import { runToVerdict } from "../follow.ts";
import { argument, duration, pastTime, repeated, withRunOptions, type SessionOptions } from "../options.ts";
import { readDocuments } from "../read-documents.ts";
import { localAccess, withSession } from "../session.ts";
import { note } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { analysisView } from "../views/analysis.ts";
import { chooseAnalysis, type AnalysisChoice } from "./analyze/choose.ts";
import { ANALYSES_AND_SECRETS, noAnalysisIn, sortDocuments, type Files } from "./analyze/files.ts";
import { preflight } from "./analyze/preflight.ts";
import { locatedError, type PreparedAnalysis } from "./analyze/prepared.ts";
import type { ReplayOptions } from "./analyze/replay.ts";

interface Options extends SessionOptions, ReplayOptions, AnalysisChoice {
  readonly filename?: readonly string[];
}

export function analyzeCommand(): Command {
  const command = new Command("analyze")
    .description("Run AnalysisTemplates, or an AnalysisRun, to a verdict")
    .argument("[files...]", 'YAML or JSON, with any Secrets that it needs; "-" is standard input')
    .option("-f, --filename <file>", "another way to name a file, as with kubectl; may be repeated", repeated)
    .option("--template <name>", "run this template, from the files or else the cluster; may be repeated", repeated)
    .option("--arg <name=value>", "an argument's value; may be repeated", argument)
    .option("--timeout <duration>", "stop the run after this long, as Inconclusive", duration)
    .option("--at <time>", "replay against history, as if started then: 2026-12-01T14:00Z", pastTime)
    .option("--since <duration>", "backtest: replay it again and again over this much history, such as 7d", duration)
    .option("--every <duration>", "the time between a backtest's starts (default: one that leaves no gap)", duration);
  return withRunOptions(command).action(analyze);
}

async function analyze(positional: readonly string[], options: Options): Promise<void> {
  const paths = [...positional, ...(options.filename ?? [])];
  if (paths.length === 0 && !options.template) throw new InvalidInput("name a file to analyze, or a --template");
  const files = sortDocuments(await readDocuments(paths, ANALYSES_AND_SECRETS));
  if (files.runs.length + files.templates.length === 0 && !options.template) throw noAnalysisIn(paths);

  if (options.every !== undefined && options.since === undefined)
    throw new InvalidInput("--every spaces the starts of a backtest, so it needs --since");
  if (options.at !== undefined || options.since !== undefined) return replay(files, options);

  await withSession(options, { secrets: files.secrets }, async (session) => {
    const analysis = await chooseAnalysis(files, options, session);
    requireClusterForJobs(analysis);
    await preflight(analysis, session, files.secrets);
    const { placement } = analysis;
    note(...notices(analysis, options));
    const request = { placement, manifest: manifestOf(analysis), view: analysisView, timeout: options.timeout };
    await runToVerdict(session, request, options);
  });
}

/** A replay stores nothing, so there is nothing for a stack to do. */
async function replay(files: Files, { url, ...options }: Options): Promise<void> {
  if (options.notify) throw new InvalidInput("--notify cannot be used with a replay, which judges the past");
  if (url) note(`A replay runs here, with your own credentials, and not at ${url}.`);
  const access = localAccess(await readConfiguration(options), options);
  const analysis = await chooseAnalysis(files, options, access);
  await preflight(analysis, access, files.secrets);
  const { replayHistory } = await import("./analyze/replay.ts");
  await replayHistory(analysis, access, files.secrets, options);
}

/** The run would only find that out one Error measurement at a time. */
function requireClusterForJobs(analysis: PreparedAnalysis): void {
  const plan = planMetrics(analysis).find(({ metric, dryRun }) => metric.provider.job && !dryRun);
  if (!plan || analysis.placement.cluster !== NONE) return;
  const message = `metric "${plan.name}" makes a Job, which needs a cluster. Name one with --cluster`;
  throw locatedError([{ path: ["spec", "metrics", plan.index, "provider", "job"], message }], analysis.whereIs);
}

function notices(analysis: PreparedAnalysis, { timeout }: Options): string[] {
  const { cluster, namespace } = analysis.placement;
  const plans = planMetrics(analysis);
  const endless = plans.find((plan) => plan.count === Infinity && plan.consecutiveSuccessLimit === Infinity);
  const makesJobs = plans.some(({ metric }) => metric.provider.job) && cluster !== NONE;
  return [
    ...(makesJobs ? [`Jobs will be made in namespace "${namespace}" of cluster "${cluster}".`] : []),
    ...(endless && timeout === undefined
      ? [`Metric "${plain(endless.name)}" has no count, so this goes on until it fails, or until Ctrl-C or --timeout.`]
      : []),
  ];
}

function manifestOf({ name, labels, annotations, spec }: PreparedAnalysis): Manifest {
  return {
    apiVersion: analysisRunKind.apiVersion,
    kind: analysisRunKind.name,
    metadata: { name, labels, annotations },
    spec,
  };
}
