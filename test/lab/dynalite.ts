import { once } from "node:events";
import type { AddressInfo } from "node:net";
import {
  CreateTableCommand,
  DescribeTableCommand,
  DynamoDBClient,
  type CreateTableInput,
  type KeySchemaElement,
} from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { dynamoTable } from "../../shared/lambda/dynamo-table.ts";
import { INDEXES, TABLE } from "../../shared/lambda/table.ts";
import { eventually } from "./eventually.ts";

export const TABLE_NAME = "podless";

/** dynalite with our table, on a port, so that a function in another process can reach it. */
export async function startTable() {
  const server = dynalite({ createTableMs: 0 }).listen(0, "127.0.0.1");
  server.keepAliveTimeout = 0;
  await once(server, "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = new DynamoDBClient({
    endpoint,
    region: "local",
    credentials: { accessKeyId: "a", secretAccessKey: "a" },
  });
  await client.send(new CreateTableCommand(tableInput(TABLE_NAME)));
  const describe = new DescribeTableCommand({ TableName: TABLE_NAME });
  await eventually(async () => (await client.send(describe)).Table?.TableStatus === "ACTIVE");
  return {
    endpoint,
    client,
    table: dynamoTable(client, TABLE_NAME),
    stop() {
      client.destroy();
      server.close();
    },
  };
}

export function tableInput(TableName: string): CreateTableInput {
  const keyed = [TABLE, ...INDEXES];
  const attributes = new Map(
    keyed.flatMap(({ partitionKey, sortKey }) => [partitionKey, sortKey]).map((key) => [key.name, key.type]),
  );
  const keySchema = ({ partitionKey, sortKey }: (typeof keyed)[number]): KeySchemaElement[] => [
    { AttributeName: partitionKey.name, KeyType: "HASH" },
    { AttributeName: sortKey.name, KeyType: "RANGE" },
  ];
  return {
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: [...attributes].map(([AttributeName, AttributeType]) => ({ AttributeName, AttributeType })),
    KeySchema: keySchema(TABLE),
    GlobalSecondaryIndexes: INDEXES.map((index) => ({
      IndexName: index.name,
      KeySchema: keySchema(index),
      Projection: { ProjectionType: "INCLUDE", NonKeyAttributes: [...index.projected] },
    })),
  };
}
