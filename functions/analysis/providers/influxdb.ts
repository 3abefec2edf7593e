import { parse } from "csv-parse/sync";
import { isSuccess, statusError, type HttpResponse } from "../../../shared/egress/http.ts";
import { endpoint } from "../../../shared/egress/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { SECOND, timestamp } from "../../../shared/base/time.ts";
import { formatFloat } from "../../../shared/expr/format.ts";
import { required } from "./context.ts";
import { noDataError, reading } from "./results.ts";
import { problems, type Provider } from "./provider.ts";

const DIALECT = { annotations: ["datatype", "group", "default"], delimiter: ",", header: true };

interface Cell {
  readonly value: unknown;
  readonly text: string;
}

export const influxdb: Provider<ProviderConfig<"influxdb">> = {
  describe: ({ query }) => ({
    history: true,
    results: ["list"],
    query,
    problems: problems({ "query is required": !query }),
  }),

  async measure({ profile, query = "" }, { http, context, credentials }) {
    const name = profile || "influxdb";
    const secret = await credentials(name);
    const response = await http({
      method: "POST",
      url: endpoint(required(secret, name, "address"), "/api/v2/query", { org: required(secret, name, "org") }),
      headers: { authorization: `Token ${required(secret, name, "authToken")}`, "content-type": "application/json" },
      body: JSON.stringify({ query, type: "flux", dialect: DIALECT, now: timestamp(context.now()) }),
      timeoutMs: 30 * SECOND,
    });
    if (!isSuccess(response)) throw statusError(response);
    const cells = valueColumn(response);
    if (cells.length === 0) return noDataError("no results returned from flux query");
    return reading(
      cells.map(({ value }) => value),
      `[${cells.map(({ text }) => text).join(" ")}]`,
    );
  },
};

/** Each row's `_value`, from annotated CSV: tables that each have annotations, then a header, then rows. */
function valueColumn({ body, quote }: HttpResponse): Cell[] {
  const malformed = (): Error => new Error(`the reply is not annotated CSV, or is cut short: ${quote(body)}`);
  let rows: string[][];
  try {
    rows = parse(body, { relaxColumnCount: true, skipEmptyLines: true, recordDelimiter: ["\r\n", "\n"] });
  } catch {
    throw malformed();
  }

  const cells: Cell[] = [];
  let annotations = new Map<string, string[]>();
  let header: string[] | undefined;
  for (const row of rows) {
    const [annotation = ""] = row;
    if (annotation.startsWith("#")) {
      if (header) annotations = new Map();
      header = undefined;
      annotations.set(annotation, row);
      continue;
    }
    const types = annotations.get("#datatype");
    if (types?.length !== row.length) throw malformed();
    if (!header) header = row;
    // The status has been sent by the time a query fails midway, so the failure comes as a table.
    else if (header[1] === "error") throw new Error(`the query failed: ${quote(row[1] ?? "")}`);
    else {
      const column = header.indexOf("_value");
      if (column < 0) throw new Error("a table in the reply has no _value column");
      const cell = cellOf(row[column] || annotations.get("#default")?.[column], types[column]);
      if (!cell) throw malformed();
      cells.push(cell);
    }
  }
  if (annotations.size > 0 && !header) throw malformed();
  return cells;
}

/** `undefined` if the text is not of the type. */
function cellOf(text = "", type = ""): Cell | undefined {
  if (text === "") return { value: null, text: "<nil>" };
  if (type === "boolean") return text === "true" || text === "false" ? { value: text === "true", text } : undefined;
  if (type.startsWith("dateTime")) return Number.isNaN(Date.parse(text)) ? undefined : { value: new Date(text), text };
  if (!["double", "long", "unsignedLong"].includes(type)) return { value: text, text };
  const value = Number(text.replace(/Inf$/, "Infinity"));
  if (Number.isNaN(value) && text !== "NaN") return undefined;
  return { value, text: type === "double" ? formatFloat(value) : text };
}
