import type { Store } from "../engine/ports.ts";
import { listRuns } from "./dynamo-list.ts";
import type { Table } from "./dynamo-table.ts";
import { attributesOf, duePartitionOf, itemOf, primaryKey, summaryOf, stringAttribute } from "./run-attributes.ts";
import { DUE_INDEX } from "./table.ts";

export function dynamoStore(table: Table): Store {
  return {
    async read(id) {
      const attributes = await table.get(primaryKey(id));
      return attributes && itemOf(attributes);
    },

    write: (item, expected) => table.put(attributesOf(item), expected),

    async *unsettled(kind, cluster, dueBy) {
      const entries = table.query({
        IndexName: DUE_INDEX.name,
        KeyConditionExpression: dueBy === undefined ? "dueIn = :in" : "dueIn = :in AND dueAt <= :by",
        ExpressionAttributeValues: {
          ":in": { S: duePartitionOf(kind, cluster) },
          ...(dueBy !== undefined && { ":by": { N: String(dueBy) } }),
        },
      });
      for await (const entry of entries) yield { ...summaryOf(entry), itemRevision: stringAttribute(entry, "revision") };
    },

    list: (query) => listRuns(table, query),
  };
}
