import { formatDuration } from "../../../shared/base/time.ts";
import { isVerdict, NONE, worse, type Run } from "../../../shared/kinds/run.ts";
import {
  hasCheckedRevision,
  stepDuration,
  warningsBesideReason,
  type StepStatus,
} from "../../../shared/kinds/verification/status.ts";
import type { ReportOptions } from "../../options.ts";
import { writeJunit, type TestCase, type TestSuite } from "../../reports/junit.ts";
import { code, codeBlock, markdownTable, writeMarkdown } from "../../reports/markdown.ts";
import { byWorstVerdict, headingOf, MARKS, resultOf, verdictOf, writeOutputs } from "../../reports/verdict.ts";
import type { VerificationResult } from "./results.ts";

export function writeVerificationReports(
  { junit, markdown, outputs }: ReportOptions,
  results: readonly VerificationResult[],
): void {
  if (junit !== undefined) writeJunit(junit, results.map(suiteOf));
  if (markdown !== undefined) writeMarkdown(markdown, summaryOf(results));
  const [worst] = results.toSorted(byWorstVerdict);
  if (outputs === undefined || !worst) return;
  const { run, status } = worst;
  writeOutputs(outputs, { verdict: verdictOf(worst), reason: run?.reason ?? status.message ?? "", run: run?.id });
}

/** A case for each step, and one for the run where the steps alone would make it look better than it was. */
function suiteOf({ name, cluster, status, run }: VerificationResult): TestSuite {
  const cases = (status.steps ?? []).map(caseOf);
  const shows = cases.some(({ result }) => result === "failure" || result === "error");
  if (status.phase !== "Successful" && !shows)
    cases.push({
      name: "Verification",
      result: "error",
      message: run?.reason ?? status.message ?? `it is still ${status.phase}`,
    });
  return {
    name: cluster === NONE ? name : `${cluster}/${name}`,
    startedAt: run?.createdAt,
    duration: run?.endedAt === undefined ? undefined : run.endedAt - run.createdAt,
    properties: {
      ...(run && { run: run.id }),
      ...(run?.revision !== undefined && hasCheckedRevision(status) && { revision: run.revision }),
    },
    cases,
  };
}

function caseOf(step: StepStatus): TestCase {
  const { name, phase, run, noData } = step;
  const message = step.reason ?? step.message ?? `it is still ${phase}`;
  const common = { name, duration: stepDuration(step, Date.now()), output: run && `${run}\n${message}` };
  if (phase === "Successful") return { ...common, result: "passed" };
  if (phase === "Skipped" || phase === "Pending") return { name, result: "skipped", message: "it did not run" };
  return { ...common, result: resultOf(phase, noData), message };
}

/** Markdown blocks: the worst verdict, and then each cluster's steps. */
function summaryOf(results: readonly VerificationResult[]): string[] {
  const verdict = results.map(verdictOf).reduce(worse);
  const noData = results.every((result) => verdictOf(result) !== verdict || result.run?.noData) || undefined;
  const [first] = results;
  const revision = results.every(({ status }) => hasCheckedRevision(status)) ? first?.run?.revision : undefined;
  const title = `Verification ${code(first?.name ?? "")}${revision === undefined ? "" : ` of ${code(revision)}`}`;
  return [
    `## ${headingOf(title, { status: { phase: verdict }, noData })}`,
    ...results.flatMap((result) => [
      ...(results.length > 1 ? [`### ${headingOf(code(result.cluster), outcomeOf(result))}`] : []),
      ...blocksOf(result),
    ]),
  ];
}

function outcomeOf({ status, run }: VerificationResult): Pick<Run, "status" | "noData"> {
  return { status, noData: run?.noData };
}

function blocksOf({ status, run }: VerificationResult): string[] {
  const { steps = [], message = "", rollback } = status;
  const rows = steps.map((step) => {
    const { name, type, phase } = step;
    const duration = stepDuration(step, Date.now());
    const time = duration === undefined ? "" : formatDuration(duration);
    return [
      code(name),
      type,
      step.noData ? `${MARKS.Inconclusive} No data` : isVerdict(phase) ? `${MARKS[phase]} ${phase}` : phase,
      time,
    ];
  });
  const details = steps.flatMap((step) =>
    step.message === undefined ? [] : `${step.name}: ${step.reason ?? step.message}`,
  );
  return [
    codeBlock([
      run?.reason ?? message,
      ...(rollback ? [`Rollback: ${rollback.message}`] : []),
      ...warningsBesideReason(status).map((each) => `Warning: ${each}`),
    ]),
    ...(rows.length > 0 ? [markdownTable(["Step", "Type", "Result", "Time"], rows)] : []),
    ...(details.length > 0
      ? ["<details><summary>Each step's message</summary>", codeBlock(details), "</details>"]
      : []),
    ...(run ? [`Run ${code(run.id)}`] : []),
  ];
}
