import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { openDatabase } from "../../cli/local/database.ts";
import { dynamoRecords } from "../../shared/lambda/dynamo-records.ts";
import { dynamoStore } from "../../shared/lambda/dynamo-store.ts";
import { itemOf, primaryKey, summaryOf } from "../../shared/lambda/run-attributes.ts";
import { DUE_INDEX } from "../../shared/lambda/table.ts";
import { kindNamed } from "../../shared/kinds/kinds.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import { runObject } from "../../shared/kinds/run-object.ts";
import { ROOT } from "../lab/folders.ts";

/** It has `data`, a folder as `podless serve` keeps one, and `contents.json`, which is what that must read as. */
export const fixtureFolder = (version: number) => join(ROOT, `test/fixtures/store-${version}`);

/** As `serve` opens it. The items in it are the very ones that a stack keeps in DynamoDB. */
export async function openStore(folder: string) {
  const database = await openDatabase(folder);
  const { table } = database;
  const unsettled = [];
  for await (const entry of table.scanIndex(DUE_INDEX))
    unsettled.push(itemOf((await table.get(primaryKey(summaryOf(entry).id)))!));
  return { database, unsettled, store: dynamoStore(table), records: dynamoRecords(table, randomUUID) };
}

export async function contentsOf(
  { store, records }: Awaited<ReturnType<typeof openStore>>,
  places: { type: string; group: string; name: string }[],
) {
  const { items } = await store.list({ limit: 100 });
  return {
    runs: await Promise.all(
      items.map(async ({ id }) => runObject((await store.read(id))!.run, kindNamed(keyOf(id).kind)!.apiVersion)),
    ),
    records: await Promise.all(
      places.map(async ({ type, ...key }) => ({
        type,
        ...key,
        value: (await records.get({ name: type }, key))?.value,
      })),
    ),
  };
}
