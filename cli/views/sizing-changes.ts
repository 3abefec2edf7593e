// What `recommend --write` did, as a table, a diff, data, or the body of a pull request.

import { counted } from "../../shared/base/text.ts";
import type { PodScalerConfig } from "../../shared/config/pod-scaler.ts";
import { totalsOf, type Row, type Totals } from "../../shared/right-sizing/rows.ts";
import { NO_FILE, type Changed, type WritePlan } from "../commands/recommend/plan.ts";
import { editsByFile } from "../commands/recommend/repository.ts";
import { editedText, LINE_END, type Edit } from "../commands/recommend/source-file.ts";
import { paint, plain, table } from "../terminal/text.ts";
import { boundedTable, cell, identityOf, MARKDOWN_LEGEND, measuredCells, totalsText } from "./recommendations.ts";

const CONTEXT_LINES = 3;
const MAPPING_HINT = "For a workload that comes from a Helm chart, see --propose-mapping.";

function totals({ changed }: WritePlan, settings: PodScalerConfig): Totals {
  return totalsOf(
    changed.map(({ row, from, to }) => ({ ...row, from, to })),
    settings,
  );
}

function summary(plan: WritePlan, settings: PodScalerConfig, verb: string): string {
  if (plan.changed.length === 0) return "There is nothing to change.";
  const files = editsByFile(plan.changed.flatMap(({ edits }) => edits)).size;
  const what = `${counted(plan.changed.length, "request")} in ${counted(files, "file")}`;
  return `${verb} ${what}. Across all replicas, this ${totalsText(totals(plan, settings))}.`;
}

function remarkOf({ row, limit, remark }: Changed): string {
  const remarks = [row.oomKilled && "it was OOM-killed", limit && `its limit goes from ${limit.from} to ${limit.to}`];
  return [...remarks, remark].filter(Boolean).join("; ");
}

export function changesLines(plan: WritePlan, settings: PodScalerConfig, dryRun: boolean): string[] {
  const { changed, leftAlone } = plan;
  const header = ["NAMESPACE", "WORKLOAD", "CONTAINER", "RESOURCE"];
  const changes = table(
    [...header, "FROM", "TO", "FILE", "NOTE"],
    changed.map((one) => [...identityOf(one.row), one.from, one.to, one.position, remarkOf(one)].map(plain)),
  );
  const left = table(
    [...header, "LEFT ALONE BECAUSE"],
    leftAlone.map(({ row, reason }) => [...identityOf(row), reason].map(plain)),
  );
  return [
    ...(changed.length > 0 ? [...changes, ""] : []),
    ...(leftAlone.length > 0 ? [...left, ""] : []),
    ...(leftAlone.some(({ reason }) => reason === NO_FILE) ? [MAPPING_HINT] : []),
    summary(plan, settings, dryRun ? "Would change" : "Changed"),
  ];
}

/** The blocks of a pull request's body. */
export function changesMarkdown(plan: WritePlan, settings: PodScalerConfig): string[] {
  const { changed, leftAlone } = plan;
  const named = ({ namespace, kind, name, container, resource }: Row): string[] => [
    cell(`${namespace}/${kind}/${name}`),
    cell(container),
    resource,
  ];
  const header = ["Workload", "Container", "Resource"];
  const changes = boundedTable(
    [...header, "From", "To", "Used", "Peak", "Overrun", "Replicas", "Note"],
    changed.map((one) => [
      ...named(one.row),
      one.from,
      `**${one.to}**`,
      ...measuredCells(one.row),
      String(one.row.replicas),
      remarkOf(one),
    ]),
  );
  const left = boundedTable(
    [...header, "Because"],
    leftAlone.map(({ row, reason }) => [...named(row), cell(reason)]),
  );
  const folded = `<details><summary>${counted(leftAlone.length, "request")} left alone</summary>`;
  return [
    "## Right-sizing",
    summary(plan, settings, "This changes"),
    ...(changed.length > 0 ? [...changes, MARKDOWN_LEGEND] : []),
    ...(leftAlone.length > 0 ? [folded, ...left, "</details>"] : []),
  ];
}

export function changesData(plan: WritePlan, settings: PodScalerConfig): object {
  const named = ({ namespace, kind, name, container, resource }: Row): object => ({
    namespace,
    kind,
    name,
    container,
    resource,
  });
  return {
    changed: plan.changed.map(({ row, edits: _edits, ...change }) => ({ ...named(row), ...change })),
    leftAlone: plan.leftAlone.map(({ row, reason }) => ({ ...named(row), reason })),
    totals: totals(plan, settings),
  };
}

/** A unified diff. No edit adds or removes a line, so the two texts are compared line by line. */
export function diffLines(edits: readonly Edit[]): string[] {
  return [...editsByFile(edits)].flatMap(([file, own]) => {
    const linesOf = (text: string): string[] => text.replace(/^\uFEFF|\r*\n$|\r$/g, "").split(LINE_END);
    const [before, after] = [linesOf(file.text), linesOf(editedText(file, own))];
    const hunks: { start: number; end: number }[] = [];
    for (const [index, line] of before.entries()) {
      if (line === after[index]) continue;
      const [start, end] = [Math.max(index - CONTEXT_LINES, 0), Math.min(index + CONTEXT_LINES + 1, before.length)];
      const last = hunks.at(-1);
      if (last && start <= last.end) last.end = end;
      else hunks.push({ start, end });
    }
    return [
      paint.bold(plain(`--- a/${file.path}`)),
      paint.bold(plain(`+++ b/${file.path}`)),
      ...hunks.flatMap(({ start, end }) => [
        paint.cyan(`@@ -${start + 1},${end - start} +${start + 1},${end - start} @@`),
        ...before.slice(start, end).flatMap((line, index) => {
          const next = after[start + index] ?? line;
          return line === next ? plain(` ${line}`) : [paint.red(plain(`-${line}`)), paint.green(plain(`+${next}`))];
        }),
      ]),
    ];
  });
}
