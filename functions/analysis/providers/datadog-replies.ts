import * as z from "zod";
import type { HttpResponse } from "../../../shared/http/http.ts";
import { readJson } from "../../../shared/http/json.ts";
import { plainFloat } from "./go-format.ts";
import { reading } from "./outcomes.ts";
import type { Metadata, Reading } from "./provider.ts";

const MAX_GROUPS_SHOWN = 100;

// Datadog reports a bad query inside a 200. Taking that for "no data" would pass `default(result, 0) < 1`.
const timeseriesReply = z.union([
  z.object({ error: z.string().min(1) }),
  z.object({
    status: z.literal("ok").optional(),
    series: z
      .array(z.object({ pointlist: z.array(z.tuple([z.number(), z.number().nullable()])).nullish() }))
      .nullable(),
  }),
]);

const column = z.discriminatedUnion("type", [
  z.object({ type: z.literal("group"), values: z.array(z.array(z.string()).nullable()) }),
  z.object({ type: z.literal("number").optional(), values: z.array(z.number().nullable()).nullish() }),
]);
const queryErrors = z.object({ errors: z.union([z.string().min(1), z.array(z.string()).min(1)]) });
const scalarReply = z.union([
  queryErrors,
  z.object({ data: queryErrors }).transform(({ data }) => data),
  z.object({ data: z.object({ attributes: z.object({ columns: z.array(column).nullish() }).optional() }) }),
]);

/** v1: the first series' last point that has a value. */
export function lastPoint(response: HttpResponse): Reading {
  const reply = readJson(response, timeseriesReply);
  if ("error" in reply) throw new Error(`there were errors in the query: ${response.quote(reply.error)}`);
  const [first, ...others] = reply.series ?? [];
  const value = first?.pointlist?.flatMap(([, point]) => point ?? []).at(-1);
  if (value === undefined) return reading(null, "[]");
  const warnings = `only the first of ${others.length + 1} series is judged`;
  return reading(value, plainFloat(value), others.length > 0 ? { warnings } : undefined);
}

/** v2: the first column of numbers. It is a list if the query is grouped, however many groups there are. */
export function scalars(response: HttpResponse): Reading {
  const reply = readJson(response, scalarReply);
  if ("errors" in reply) throw new Error(`there were errors in the query: ${response.quote(String(reply.errors))}`);
  const columns = reply.data.attributes?.columns ?? [];
  const tags = columns.filter((one) => one.type === "group");
  const rows = (columns.find((one) => one.type !== "group")?.values ?? []).flatMap((value, row) => {
    if (value === null) return [];
    const names = tags.map(({ values }) => values[row]?.join(","));
    if (!names.every(Boolean)) throw new Error(`the reply has no group label for row ${row}`);
    return { name: names.join(","), value };
  });

  const [first] = rows;
  if (!first) return reading(null, "[]");
  if (tags.length === 0) return reading(first.value, plainFloat(first.value));
  const values = rows.map(({ value }) => value);
  return reading(values, `[${values.map(plainFloat).join(",")}]`, groupsOf(rows));
}

/** Of many groups, the lowest and the highest: either end could be the bad one. */
function groupsOf(rows: readonly { readonly name: string; readonly value: number }[]): Metadata {
  if (rows.length <= MAX_GROUPS_SHOWN) return { groups: JSON.stringify(rows) };
  const ends = rows
    .toSorted((a, b) => a.value - b.value)
    .toSpliced(MAX_GROUPS_SHOWN / 2, rows.length - MAX_GROUPS_SHOWN);
  return { groups: JSON.stringify(ends), groups_truncated: "true" };
}
