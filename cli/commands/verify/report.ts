import { formatDuration } from "../../../shared/base/time.ts";
import { isVerdict, NONE, worse, type Verdict } from "../../../shared/kinds/run.ts";
import { hasCheckedRevision, stepDuration, type StepStatus } from "../../../shared/kinds/verification/status.ts";
import type { TestCase, TestSuite } from "../../reports/junit.ts";
import { code, codeBlock, markdownTable } from "../../reports/markdown.ts";
import type { VerificationResult } from "./results.ts";

const MARKS = { Successful: "✅", Failed: "❌", Error: "💥", Inconclusive: "⚠️" } as const;

/** What a summary says until there is a verdict, so that no earlier one is taken for this run's. */
export const UNFINISHED_SUMMARY = [`## ${MARKS.Error} Verification: Error`, "podless ended before it had a verdict."];

/** A case for each step, and one for the run where the steps alone would make it look better than it was. */
export function suiteOf({ name, cluster, status, run }: VerificationResult): TestSuite {
  const cases = (status.steps ?? []).map(caseOf);
  const shows = cases.some(({ result }) => result === "failure" || result === "error");
  if (status.phase !== "Successful" && !shows)
    cases.push({ name: "Verification", result: "error", message: status.message ?? `it is still ${status.phase}` });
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
  const { name, phase, message = `it is still ${phase}`, run } = step;
  const common = { name, duration: stepDuration(step, Date.now()), output: run && `${run}\n${message}` };
  if (phase === "Successful") return { ...common, result: "passed" };
  if (phase === "Skipped" || phase === "Pending") return { name, result: "skipped", message: "it did not run" };
  return { ...common, result: phase === "Failed" ? "failure" : "error", message };
}

/** Markdown blocks: the worst verdict, and then each cluster's steps. */
export function summaryOf(results: readonly VerificationResult[]): string[] {
  const verdict = results.map(verdictOf).reduce(worse);
  const [first] = results;
  const revision = results.every(({ status }) => hasCheckedRevision(status)) ? first?.run?.revision : undefined;
  const title = `Verification ${code(first?.name ?? "")}${revision === undefined ? "" : ` of ${code(revision)}`}`;
  return [
    `## ${MARKS[verdict]} ${title}: ${verdict}`,
    ...results.flatMap((result) => [
      ...(results.length > 1 ? [`### ${MARKS[verdictOf(result)]} ${code(result.cluster)}: ${verdictOf(result)}`] : []),
      ...blocksOf(result),
    ]),
  ];
}

/** A run that has not ended has not passed. */
function verdictOf({ status: { phase } }: VerificationResult): Verdict {
  return isVerdict(phase) ? phase : "Inconclusive";
}

function blocksOf({
  status: { steps = [], message = "", warnings = [], rollback },
  run,
}: VerificationResult): string[] {
  const rows = steps.map((step) => {
    const { name, type, phase } = step;
    const duration = stepDuration(step, Date.now());
    const time = duration === undefined ? "" : formatDuration(duration);
    return [code(name), type, isVerdict(phase) ? `${MARKS[phase]} ${phase}` : phase, time];
  });
  const details = steps.flatMap((step) => (step.message === undefined ? [] : `${step.name}: ${step.message}`));
  return [
    codeBlock([
      message,
      ...(rollback ? [`Rollback: ${rollback.message}`] : []),
      ...warnings.map((each) => `Warning: ${each}`),
    ]),
    ...(rows.length > 0 ? [markdownTable(["Step", "Type", "Result", "Time"], rows)] : []),
    ...(details.length > 0
      ? ["<details><summary>Each step's message</summary>", codeBlock(details), "</details>"]
      : []),
    ...(run ? [`Run ${code(run.id)}`] : []),
  ];
}
