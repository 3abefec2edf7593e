import { stringify } from "csv-stringify/sync";
import { amountOf, MILLI } from "../../shared/base/quantity.ts";
import { plain } from "../terminal/text.ts";
import type { Row } from "./recommendations.ts";

const COLUMNS = "namespace kind name container resource unit requested used recommended fit oomKilled".split(" ");

/** Amounts are plain numbers, so that a spreadsheet can add them up. */
export function recommendationCsv(rows: readonly Row[]): string {
  const records = rows.map(({ namespace, kind, name, container, resource, fit, oomKilled = false, ...sizing }) => [
    // A CI job has no namespace.
    ...[namespace.replace(/^-$/, ""), kind, name, container].map((text) => plain(text).trim()),
    resource,
    resource === "cpu" ? "cores" : "bytes",
    ...[sizing.requested, sizing.used, sizing.recommended].map((text) =>
      text === undefined ? "" : Number(amountOf(text) / MILLI) / 1000,
    ),
    fit,
    String(oomKilled),
  ]);
  return stringify([COLUMNS, ...records], { escape_formulas: true }).trimEnd();
}
