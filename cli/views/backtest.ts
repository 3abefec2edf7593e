import { inBatches } from "../../shared/base/concurrency.ts";
import { VERDICTS, type Run, type Verdict } from "../../shared/kinds/run.ts";
import { truncate } from "../../shared/base/text.ts";
import { kubernetesTimestamp } from "../../shared/base/time.ts";
import { painted, plain, table } from "../terminal/text.ts";

const MARKS: Readonly<Record<string, string>> = { Successful: "·", Failed: "✖", Inconclusive: "?", Error: "!" };
/** With hourly starts, a day. */
const MARKS_IN_A_ROW = 24;

export function backtestSummary(runs: readonly Run[]): { starts: number } & Partial<Record<Verdict, number>> {
  const counts = VERDICTS.map(
    (verdict) => [verdict, runs.filter(({ status }) => status.phase === verdict).length] as const,
  );
  return { starts: runs.length, ...Object.fromEntries(counts) };
}

/** A mark for each start, then each stretch that did not pass with its first reason, then how often. */
export function backtestLines(runs: readonly Run[]): string[] {
  if (runs.length === 0) return ["No start has a verdict yet."];
  const when = (run: Run | undefined): string => kubernetesTimestamp(run?.createdAt ?? 0);
  const mark = ({ status: { phase } }: Run): string => painted(phase, MARKS[phase]);
  const timeline = inBatches(runs, MARKS_IN_A_ROW).map((row) => `${when(row[0])}  ${row.map(mark).join("")}`);

  const rows = stretches(runs).flatMap((stretch) => {
    const { phase = "Successful", message = "" } = stretch[0]?.status ?? {};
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
  ];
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
