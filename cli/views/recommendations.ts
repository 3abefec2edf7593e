import { code, markdownTable } from "../../shared/base/markdown.ts";
import { counted } from "../../shared/base/text.ts";
import type { PodScalerConfig } from "../../shared/config/pod-scaler.ts";
import type { Fit } from "../../shared/right-sizing/fit.ts";
import {
  capacityText,
  goalTotals,
  moneyText,
  percentText,
  shortfallOf,
  type Row,
  type Totals,
} from "../../shared/right-sizing/rows.ts";
import { paint, plain, table } from "../terminal/text.ts";

/** GitHub takes 65,536 characters as a pull request's body, and a body has up to two tables. */
const MAX_TABLE_CHARS = 28_000;

const FITS: Readonly<Record<Fit, readonly [label: string, colour: (text: string) => string]>> = {
  starved: ["under, tenfold", paint.red],
  under: ["under", paint.yellow],
  unset: ["no request", paint.yellow],
  ok: ["ok", paint.green],
  over: ["over", paint.cyan],
  unknown: ["too little data", paint.dim],
};

export const MARKDOWN_LEGEND =
  "_Used_ is the quantile or the peak that the recommendation is based on. _Overrun_ is a backtest: the share of the newest usage that was above what the older usage alone would have recommended.";

export function identityOf({ namespace, kind, name, container, resource }: Row): string[] {
  return [namespace, `${kind}/${name}`, container, resource];
}

/** The usage, the peak and the backtest. */
export function measuredCells({ used = "-", peak = "-", overrun }: Row): [string, string, string] {
  return [used, peak, overrun === undefined ? "-" : percentText(overrun)];
}

function cellsOf(row: Row): string[] {
  const [used, peak, overrun] = measuredCells(row);
  return [row.requested ?? "-", used, peak, row.recommended ?? "-", overrun];
}

function fitText(row: Row): string {
  const { fit, oomKilled, throttled, autoscaled } = row;
  const times = fit === "under" && `${shortfallOf(row).toFixed(1)}x`;
  const marks = [times, oomKilled && "OOM-killed", throttled && "throttled", autoscaled && "autoscaled"];
  return [FITS[fit][0], ...marks].filter(Boolean).join(", ");
}

/** As in "frees 2 cores and 4 GiB, and adds 0.5 cores and 0 GiB, which saves 80.00 USD a month". */
export function totalsText(totals: Totals): string {
  const { freed, added, savedPerMonth } = totals;
  const capacity = `frees ${capacityText(freed)}, and adds ${capacityText(added)}`;
  if (savedPerMonth === undefined) return capacity;
  return `${capacity}, which ${savedPerMonth < 0 ? "costs" : "saves"} ${moneyText(totals)} a month`;
}

function summaryOf(rows: readonly Row[], settings: PodScalerConfig): string[] {
  const count = (...fits: Fit[]): number => rows.filter(({ fit }) => fits.includes(fit)).length;
  const young = rows.filter(({ heldBy }) => heldBy === "history").length;
  return [
    `${count("starved", "under")} under-sized, ${count("unset")} with no request, ${count("over")} over-sized, ${count("ok")} ok, ${count("unknown")} with too little data.`,
    `Across all replicas, right-sizing ${totalsText(goalTotals(rows, settings))}.`,
    ...(young > 0 ? [`There is too little history yet for --write to lower ${counted(young, "request")}.`] : []),
  ];
}

export function recommendationTable(rows: readonly Row[], settings: PodScalerConfig = {}): string[] {
  const lines = table(
    ["NAMESPACE", "WORKLOAD", "CONTAINER", "RESOURCE", "REQUESTED", "USED", "PEAK", "RECOMMENDED", "OVERRUN", "FIT"],
    rows.map((row) => {
      const isUrgent = row.oomKilled ?? shortfallOf(row) >= 2;
      return [
        ...[...identityOf(row), ...cellsOf(row)].map(plain),
        (isUrgent ? paint.red : FITS[row.fit][1])(fitText(row)),
      ];
    }),
  );
  return [...lines, "", ...summaryOf(rows, settings)];
}

/** The blocks of a report on the requests that do not fit. */
export function recommendationMarkdown(rows: readonly Row[], settings: PodScalerConfig): string[] {
  const findings = rows.filter(({ fit, oomKilled }) => oomKilled ?? (fit !== "ok" && fit !== "unknown"));
  const listed = boundedTable(
    ["Namespace", "Workload", "Container", "Resource", "Requested", "Used", "Peak", "Recommended", "Overrun", "Fit"],
    findings.map((row) => [...identityOf(row).map(cell), ...cellsOf(row), fitText(row)]),
  );
  const summary = summaryOf(rows, settings).join(" ");
  return ["## Right-sizing", summary, ...(findings.length > 0 ? [...listed, MARKDOWN_LEGEND] : [])];
}

/** Someone else's text in a cell of a Markdown table. */
export function cell(text: string): string {
  return code(text.replaceAll("|", "¦"));
}

/** A Markdown table of as many of the first rows as fit, and a sentence about the rest. */
export function boundedTable(header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  let size = 0;
  const shown = rows.filter((cells) => (size += cells.join(" | ").length + 5) <= MAX_TABLE_CHARS);
  const rest = rows.length - shown.length;
  return [markdownTable(header, shown), ...(rest > 0 ? [`The table leaves out ${counted(rest, "more row")}.`] : [])];
}
