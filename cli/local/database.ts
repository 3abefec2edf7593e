import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { Agent } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  CreateTableCommand,
  DescribeTableCommand,
  DynamoDBClient,
  type CreateTableInput,
  type KeySchemaElement,
} from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { isAwsError } from "../../shared/lambda/environment.ts";
import { INDEXES, TABLE } from "../../shared/lambda/table.ts";
import { Receipts } from "./receipts.ts";

export const TABLE_NAME = "podless";

export interface Database {
  readonly client: DynamoDBClient;
  close(): Promise<void>;
}

/** dynalite with our table: in `folder`, or in memory. A folder that is damaged or in use is an `InvalidInput`. */
export async function openDatabase(folder?: string): Promise<Database> {
  const receipts = folder === undefined ? undefined : await Receipts.open(folder, TABLE_NAME);
  // dynalite lets anyone in, so it gets no port: only a socket in a folder that is the user's alone.
  const home = await mkdtemp(join(tmpdir(), "podless-"));
  const socketPath = process.platform === "win32" ? `\\\\.\\pipe\\podless-${randomUUID()}` : join(home, "db");
  const server = dynalite({ path: folder, createTableMs: 0 }).listen(socketPath);
  server.keepAliveTimeout = 0;
  await once(server, "listening");

  const agentOptions = { socketPath, keepAlive: true, maxSockets: 32 };
  // Every setting is given, so that nothing in the user's AWS configuration can send these calls elsewhere.
  const client = new DynamoDBClient({
    endpoint: "http://localhost",
    region: "local",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    defaultsMode: "standard",
    requestHandler: { httpAgent: new Agent(agentOptions) },
  });
  receipts?.guard(client);
  async function close(): Promise<void> {
    client.destroy();
    await new Promise((resolve) => server.close(resolve));
    await rm(home, { recursive: true, force: true });
  }

  try {
    await createTable(client);
  } catch (error) {
    await close();
    throw error;
  }
  return { client, close };
}

export async function createTable(client: DynamoDBClient): Promise<void> {
  await client.send(new CreateTableCommand(tableInput(TABLE_NAME))).catch((error: unknown) => {
    if (!isAwsError(error, "ResourceInUseException")) throw error;
  });
  for (let tries = 0; tries < 1000; tries++) {
    const { Table } = await client.send(new DescribeTableCommand({ TableName: TABLE_NAME }));
    if (Table?.TableStatus === "ACTIVE") return;
    await sleep(2);
  }
  throw new Error("the table was never finished. It holds no runs: delete the data folder.");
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
