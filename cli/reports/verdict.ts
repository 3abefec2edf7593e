// `--junit`, `--markdown` and `--outputs`, for a run of any kind.

import { metricReasons } from "../../functions/analysis/index.ts";
import { formatDuration } from "../../shared/base/time.ts";
import { analysisRunKind, type AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import {
  isVerdict,
  keyOf,
  NONE,
  reasonOf,
  serviceOf,
  VERDICTS,
  type Run,
  type Verdict,
} from "../../shared/kinds/run.ts";
import type { ReportOptions } from "../options.ts";
import { plain } from "../terminal/text.ts";
import { reserveJunit, writeJunit, type TestCase, type TestSuite } from "./junit.ts";
import { code, codeBlock, writeMarkdown } from "./markdown.ts";
import { writeReport } from "./write.ts";

export const MARKS = { Successful: "✅", Failed: "❌", Error: "💥", Inconclusive: "⚠️" } as const;
/** A backtest has thousands of runs, and a summary is read by a person. */
const MAX_RUNS_IN_SUMMARY = 20;
const NO_VERDICT = "podless ended before it had a verdict";

type Outcome = Pick<Run, "status" | "noData">;

/** Finds a bad path before the run, and keeps an earlier run's report from being taken for this one's. */
export function reserveReports({ junit, markdown, outputs }: ReportOptions, name: string): void {
  if (outputs !== undefined) writeOutputs(outputs, { verdict: "Error", reason: NO_VERDICT });
  if (junit !== undefined) reserveJunit(junit, name);
  if (markdown !== undefined) writeMarkdown(markdown, [`## ${MARKS.Error} ${name}: Error`, `${NO_VERDICT}.`]);
}

export function writeReports<Each extends Run>(
  { junit, markdown, outputs }: ReportOptions,
  runs: readonly Each[],
  toSuite: (run: Each) => TestSuite = suiteOf,
): void {
  const worstFirst = runs.toSorted(byWorstVerdict);
  const [worst] = worstFirst;
  if (!worst) return;
  if (junit !== undefined) writeJunit(junit, runs.map(toSuite));
  if (outputs !== undefined) writeOutputs(outputs, { verdict: verdictOf(worst), reason: textOf(worst), run: worst.id });
  if (markdown === undefined) return;
  const more =
    runs.length > MAX_RUNS_IN_SUMMARY ? [`And ${runs.length - MAX_RUNS_IN_SUMMARY} more, none of them worse.`] : [];
  writeMarkdown(markdown, [...worstFirst.slice(0, MAX_RUNS_IN_SUMMARY).flatMap(blocksOf), ...more]);
}

/** One line each, so that a reason cannot set another output. */
export function writeOutputs(
  file: string,
  { verdict, reason, run = "" }: { verdict: Verdict; reason: string; run?: string },
): void {
  writeReport("the outputs", file, `verdict=${verdict}\nreason=${plain(reason)}\nrun=${run}\n`);
}

export function byWorstVerdict(a: Outcome, b: Outcome): number {
  return VERDICTS.indexOf(verdictOf(b)) - VERDICTS.indexOf(verdictOf(a));
}

/** A run that has not ended has not passed. */
export function verdictOf({ status: { phase } }: Outcome): Verdict {
  return isVerdict(phase) ? phase : "Inconclusive";
}

/** As in "❌ `checkout`: Failed". A lack of data does not get the mark of a bad release. */
export function headingOf(title: string, outcome: Outcome): string {
  const verdict = verdictOf(outcome);
  return outcome.noData
    ? `${MARKS.Inconclusive} ${title}: ${verdict} for lack of data`
    : `${MARKS[verdict]} ${title}: ${verdict}`;
}

/** To JUnit a `failure` is a check that was made and did not hold, and all else that does not pass is an `error`. */
export function resultOf(phase: string, noData = false): TestCase["result"] {
  return phase === "Successful" ? "passed" : phase === "Failed" && !noData ? "failure" : "error";
}

function blocksOf(run: Run): string[] {
  const { id, revision, createdAt, endedAt } = run;
  const { kind, name, cluster, namespace } = keyOf(id);
  const facts = Object.entries({
    Cluster: cluster,
    Namespace: namespace,
    Service: serviceOf(run),
    Revision: revision,
    Run: id,
  });
  const lines = facts.flatMap(([label, value]) => (value && value !== NONE ? `- ${label}: ${code(value)}` : []));
  const time = endedAt === undefined ? [] : [`- Took: ${formatDuration(endedAt - createdAt)}`];
  return [`## ${headingOf(`${kind} ${code(name)}`, run)}`, codeBlock([textOf(run)]), [...lines, ...time].join("\n")];
}

function textOf(run: Run): string {
  return reasonOf(run) ?? `it is still ${run.status.phase}`;
}

/** A case for each metric of an analysis, and one for the run where those alone would not tell its verdict. */
function suiteOf(run: Run): TestSuite {
  const { id, revision, createdAt, endedAt, status, noData } = run;
  const { kind, name, cluster, namespace } = keyOf(id);
  const duration = endedAt === undefined ? undefined : endedAt - createdAt;
  // The id names the kind.
  const cases = kind === analysisRunKind.name ? metricCases(run as AnalysisRun) : [];
  const result = resultOf(status.phase, noData);
  if (!cases.some((each) => each.result === result))
    cases.push({ name: kind, result, duration, message: textOf(run), output: textOf(run) });
  return {
    name: [cluster, namespace, name].filter((part) => part !== NONE).join("/"),
    startedAt: createdAt,
    duration,
    properties: { run: id, ...(revision !== undefined && { revision }), reason: textOf(run) },
    cases,
  };
}

function metricCases(run: AnalysisRun): TestCase[] {
  return metricReasons(run).map(({ name, phase, reason, noData }) => ({
    name,
    result: phase === undefined ? "skipped" : resultOf(phase, noData),
    message: reason,
  }));
}
