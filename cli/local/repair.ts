import { isDeepStrictEqual } from "node:util";
import { DeleteItemCommand, paginateScan, PutItemCommand, type DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { isAwsError } from "../../shared/lambda/environment.ts";
import { attributesOf, itemOf, stringAttribute, type Attributes } from "../../shared/lambda/run-attributes.ts";
import { FORMAT_VERSION, INDEXES } from "../../shared/lambda/table.ts";
import { isSettled, type Item } from "../../shared/engine/item.ts";
import { SECOND, type Instant } from "../../shared/base/time.ts";
import { TABLE_NAME as TableName } from "./database.ts";

/**
 * Repairs the indexes after a kill, since dynalite writes an item's index entries before the item. Returns the runs
 * that still have work to do. Only derived attributes are wrong during the repair, so being killed here is safe too.
 */
export async function repairIndexes(client: DynamoDBClient): Promise<Item[]> {
  const put = (Item: Attributes): Promise<unknown> => client.send(new PutItemCommand({ TableName, Item }));
  const runs = new Map<string, Attributes>();
  const unsettled: Item[] = [];
  const leftAlone = new Set<string>();
  /** By key: what to store in the end, or only the key if there should be no item. */
  const repairs = new Map<string, Attributes>();

  for await (const stored of scan(client)) {
    if (!stored.body) repairs.set(keyText(stored), keyOf(stored));
    else if (!stored.summary || Number(stored.formatVersion?.N) > FORMAT_VERSION) leftAlone.add(keyText(stored));
    else {
      const item = itemOf(stored);
      runs.set(keyText(stored), attributesOf(item));
      if (!isSettled(item)) unsettled.push(item);
    }
  }

  for (const index of INDEXES) {
    const names = [index.partitionKey.name, index.sortKey.name, ...index.projected];
    const missing = new Map([...runs].filter(([, run]) => run[index.sortKey.name]));
    const wrong: Attributes[] = [];
    for await (const entry of scan(client, index.name)) {
      const run = runs.get(keyText(entry));
      if (run && names.every((name) => isDeepStrictEqual(entry[name], run[name]))) missing.delete(keyText(entry));
      else if (!leftAlone.has(keyText(entry))) wrong.push(entry);
    }
    for (const [key, run] of missing) repairs.set(key, run);
    // dynalite removes only the entries that the item it replaces would have, so the item takes on each stray one.
    for (const entry of wrong) {
      const run = runs.get(keyText(entry)) ?? keyOf(entry);
      await put({ ...run, ...entry, ...(run.revision && { revision: run.revision }) });
      repairs.set(keyText(entry), run);
    }
  }

  for (const repair of repairs.values()) {
    await (repair.body ? put(repair) : client.send(new DeleteItemCommand({ TableName, Key: repair })));
  }
  return unsettled;
}

/** dynalite has no time to live. */
export async function deleteExpired(client: DynamoDBClient, now: Instant): Promise<void> {
  const expired = { ExpressionAttributeValues: { ":now": { N: String(Math.floor(now / SECOND)) } }, TableName };
  for await (const { Items = [] } of paginateScan({ client }, { ...expired, FilterExpression: "expireAt < :now" })) {
    for (const item of Items) {
      const command = new DeleteItemCommand({ ...expired, Key: keyOf(item), ConditionExpression: "expireAt < :now" });
      await client.send(command).catch((error: unknown) => {
        if (!isAwsError(error, "ConditionalCheckFailedException")) throw error;
      });
    }
  }
}

async function* scan(client: DynamoDBClient, IndexName?: string): AsyncGenerator<Attributes> {
  for await (const { Items = [] } of paginateScan({ client }, { TableName, IndexName })) yield* Items;
}

function keyOf(item: Attributes): Attributes {
  return { pk: { S: stringAttribute(item, "pk") }, sk: { S: stringAttribute(item, "sk") } };
}

function keyText(item: Attributes): string {
  return JSON.stringify(keyOf(item));
}
