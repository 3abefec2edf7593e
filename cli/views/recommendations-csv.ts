import { stringify } from "csv-stringify/sync";
import { amountOf } from "../../shared/base/quantity.ts";
import { numberOf } from "../../shared/right-sizing/amounts.ts";
import type { Row } from "../../shared/right-sizing/rows.ts";
import { plain } from "../terminal/text.ts";

const COLUMNS = [
  ..."namespace kind name container resource unit requested used recommended fit oomKilled".split(" "),
  ..."peak overrun replicas next".split(" "),
];

function cellOf(text: string | undefined): number | "" {
  return text === undefined ? "" : numberOf(amountOf(text));
}

/** Amounts are plain numbers, so that a spreadsheet can add them up. */
export function recommendationCsv(rows: readonly Row[]): string {
  const records = rows.map(({ namespace, kind, name, container, resource, fit, oomKilled = false, ...sizing }) => [
    // A CI job has no namespace.
    ...[namespace.replace(/^-$/, ""), kind, name, container].map((text) => plain(text).trim()),
    resource,
    resource === "cpu" ? "cores" : "bytes",
    ...[sizing.requested, sizing.used, sizing.recommended].map(cellOf),
    fit,
    String(oomKilled),
    cellOf(sizing.peak),
    sizing.overrun ?? "",
    sizing.replicas,
    cellOf(sizing.next),
  ]);
  return stringify([COLUMNS, ...records], { escape_formulas: true }).trimEnd();
}
