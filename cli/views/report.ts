import { stringify } from "csv-stringify/sync";
import { counted, truncate } from "../../shared/base/text.ts";
import { formatDuration, SECOND } from "../../shared/base/time.ts";
import { DRILL_RESULTS, RELEASE_RESULTS, trendInWords, type Report } from "../../shared/kinds/report.ts";
import { code, markdownTable } from "../reports/markdown.ts";
import { paint, plain, table } from "../terminal/text.ts";

const MAX_WORKLOADS_SHOWN = 30;

/** One part of a report, as both the terminal and Markdown show it. */
interface Section {
  readonly summary: string;
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

/** `foreign` makes a cluster's or a user's text safe to show. */
function sectionsOf({ drills, workloads, releases }: Report, foreign: (text: string) => string): Section[] {
  const time = (seconds: number | undefined): string =>
    seconds === undefined ? "-" : formatDuration(seconds * SECOND);
  const run = drills.passed + drills.failed + drills.inconclusive + drills.error;
  const never = workloads?.neverDrilled ?? [];
  const rest = never.length - MAX_WORKLOADS_SHOWN;
  return [
    {
      summary: `${counted(run, "drill")} run: ${drills.passed} passed, ${drills.failed} failed, ${drills.inconclusive} inconclusive, ${drills.error} in error. ${counted(drills.dryRun, "dry run")}.`,
      header: [
        "Group",
        "Fault",
        "Passed",
        "Failed",
        "Inconclusive",
        "Error",
        "Refused",
        "Dry runs",
        "Median recovery",
        "Worst",
        "Trend",
      ],
      rows: drills.groups.map((group) => [
        foreign(group.group),
        group.fault ?? "-",
        ...DRILL_RESULTS.map((result) => String(group[result])),
        time(group.recovery?.medianSeconds),
        time(group.recovery?.worstSeconds),
        trendInWords(group.recovery?.trendPercent),
      ]),
    },
    {
      summary: `${counted(drills.refused, "drill")} refused.`,
      header: ["Check", "Times", "Latest"],
      rows: drills.refusals.map(({ check, count, latest }) => [check, String(count), foreign(truncate(latest, 120))]),
    },
    {
      summary: workloads
        ? `${never.length} of ${workloads.partial ? "the first " : ""}${counted(workloads.total, "workload")} never drilled, as listed on ${workloads.listedAt.slice(0, 10)}.`
        : "The workloads have not been listed. With chaos on, that happens after the first drill, and every night.",
      header: ["Workload"],
      rows: [
        ...never.slice(0, MAX_WORKLOADS_SHOWN).map(foreign),
        ...(rest > 0 ? [`and ${rest} more, in -o json or csv`] : []),
      ].map((cell) => [cell]),
    },
    {
      summary: `${counted(releases.verified, "release")} verified: ${releases.passed} passed, ${releases.caught} caught, ${releases.inconclusive} inconclusive, ${releases.error} in error. ${releases.rolledBack} rolled back.`,
      header: ["Caught on", "Name", "Revision", "Rollback", "Reason"],
      rows: releases.latestCaught.map(({ at, name, revision, rollback = "-", reason }) => [
        at.slice(0, 10),
        foreign(name),
        revision === undefined ? "-" : foreign(revision),
        rollback,
        foreign(truncate(reason, 120)),
      ]),
    },
  ];
}

function titleOf({ cluster, from, to }: Report): string {
  return `Cluster ${cluster}, from ${from} to ${to}`;
}

export function reportLines(report: Report): string[] {
  const parts = sectionsOf(report, plain).flatMap(({ summary, header, rows }) => [
    "",
    summary,
    ...(rows.length > 0
      ? table(
          header.map((title) => title.toUpperCase()),
          rows,
        )
      : []),
  ]);
  return [paint.bold(titleOf(report)), ...parts];
}

export function reportMarkdown(report: Report): string {
  // Parsers disagree about a "|" in code in a table's cell.
  const parts = sectionsOf(report, (text) => code(text.replaceAll("|", "¦"))).flatMap(({ summary, header, rows }) => [
    summary,
    ...(rows.length > 0 ? [markdownTable(header, rows)] : []),
  ]);
  return [`## ${titleOf(report)}`, ...parts].join("\n\n");
}

/** One figure on each row, so that a spreadsheet can pivot them. */
export function reportCsv(reports: readonly Report[]): string {
  const rows = reports.flatMap(({ cluster, drills, workloads, releases }) =>
    [
      ...drills.groups.flatMap(({ group, recovery, ...counts }) => [
        ...DRILL_RESULTS.map((result) => ["drills", group, "", result, counts[result]]),
        ...(["medianSeconds", "worstSeconds", "trendPercent"] as const).flatMap((figure) =>
          recovery?.[figure] === undefined ? [] : [["recovery", group, "", figure, recovery[figure]]],
        ),
        ...(recovery?.weeks ?? []).map(({ week, medianSeconds }) => [
          "recovery",
          group,
          week,
          "medianSeconds",
          medianSeconds,
        ]),
      ]),
      ...drills.refusals.map(({ check, count }) => ["refusals", check, "", "count", count]),
      ...(workloads?.neverDrilled ?? []).map((name) => ["workloads", name, "", "neverDrilled", 1]),
      ...RELEASE_RESULTS.map((result) => ["releases", "", "", result, releases[result]]),
    ].map((row) => [cluster, ...row]),
  );
  // A trend may be negative, and must stay a number where the text of a name is guarded.
  const cast = { number: (value: number) => ({ value: String(value), escape_formulas: false }) };
  return stringify([["cluster", "section", "name", "week", "figure", "value"], ...rows], {
    escape_formulas: true,
    cast,
  }).trimEnd();
}
