import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { createTable } from "../../cli/local/database.ts";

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
  await createTable(client);
  return {
    endpoint,
    client,
    stop() {
      client.destroy();
      server.close();
    },
  };
}
