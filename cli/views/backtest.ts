import { inBatches } from "../../shared/base/concurrency.ts";
import { reasonOf, VERDICTS, type Run, type Verdict } from "../../shared/kinds/run.ts";
import { truncate } from "../../shared/base/text.ts";
import { formatDuration, HOUR, kubernetesTimestamp } from "../../shared/base/time.ts";
import { painted, plain, table } from "../terminal/text.ts";

const MARKS: Readonly<Record<string, string>> = { Successful: "·", Failed: "✖", Inconclusive: "?", Error: "!" };
/** With hourly starts, a day. */
const MARKS_IN_A_ROW = 24;
/** With more starts than this, a mark stands for an hour of them. */
const MAX_MARKS = 7 * MARKS_IN_A_ROW;
const BY_INTEREST = ["Failed", "Error", "Inconclusive"] as const;

export function backtestSummary(runs: readonly Run[]): { starts: number } & Partial<Record<Verdict, number>> {
  const counts = VERDICTS.map(
    (verdict) => [verdict, runs.filter(({ status }) => status.phase === verdict).length] as const,
  );
  return { starts: runs.length, ...Object.fromEntries(counts) };
}

interface Sampling {
  readonly every: number;
  readonly coverage: number;
}

/** A timeline of the starts, then each stretch that did not pass with its first reason, then how often. */
export function backtestLines(runs: readonly Run[], { every, coverage }: Sampling): string[] {
  if (runs.length === 0) return ["No start has a verdict yet."];
  const when = (run: Run | undefined): string => kubernetesTimestamp(run?.createdAt ?? 0);
  const startsInAMark = runs.length > MAX_MARKS ? Math.ceil(HOUR / every) : 1;
  const timeline = inBatches(inBatches(runs, startsInAMark), MARKS_IN_A_ROW).map(
    (row) => `${when(row[0]?.[0])}  ${row.map(markOf).join("")}`,
  );
  if (startsInAMark > 1) timeline.push(`Each mark is the worst of ${startsInAMark} starts.`);

  const rows = stretches(runs).flatMap((stretch) => {
    const { phase = "Successful" } = stretch[0]?.status ?? {};
    const message = (stretch[0] && reasonOf(stretch[0])) ?? "";
    return phase === "Successful"
      ? []
      : [[when(stretch[0]), String(stretch.length), painted(phase), truncate(plain(message), 120)]];
  });

  const { starts, Failed = 0, ...others } = backtestSummary(runs);
  const rest = Object.entries(others).flatMap(([verdict, count]) => (count > 0 ? `${count} ${verdict}` : []));
  const total = `Failed ${Failed} of ${starts} starts (${Number(((100 * Failed) / starts).toFixed(1))}%)${rest.length > 0 ? `; ${rest.join(", ")}` : ""}`;
  return [
    ...timeline,
    ...(rows.length > 0 ? ["", ...table(["FROM", "STARTS", "VERDICT", "REASON"], rows)] : []),
    "",
    total,
    `With a start every ${formatDuration(every)}, the measurements cover ${Math.floor(100 * coverage)}% of the time.${
      coverage < 1 ? " Leave out --every to cover all of it." : ""
    }`,
  ];
}

/** A failure is what the reader is looking for, so no other verdict hides one. */
function markOf(runs: readonly Run[]): string {
  const phase = BY_INTEREST.find((verdict) => runs.some(({ status }) => status.phase === verdict)) ?? "Successful";
  return painted(phase, MARKS[phase]);
}

function stretches(runs: readonly Run[]): Run[][] {
  const found: Run[][] = [];
  for (const run of runs) {
    const last = found.at(-1);
    if (last?.[0]?.status.phase === run.status.phase) last.push(run);
    else found.push([run]);
  }
  return found;
}
