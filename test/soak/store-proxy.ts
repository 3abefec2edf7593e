import { readdirSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes } from "../../shared/lambda/run-attributes.ts";
import { startHttpServer, type Received } from "../lab/http-server.ts";

export type StoreFault = "throttled" | "request dropped" | "reply dropped" | "delayed";

const TYPE = { "content-type": "application/x-amz-json-1.0" };
const THROTTLED = { __type: "com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException" };
const DELAY_MS = 2500;

interface Options {
  /** The temporary folder of `podless serve`, in which it makes its store's socket. */
  folder: string;
  fault: () => StoreFault | undefined;
  /** Told of each item that the store has taken, whether or not the writer hears of it. */
  stored: (item: Attributes) => void;
}

/** Stands between the DynamoDB adapter and dynalite, for one process's life. */
export async function startStoreProxy({ folder, fault, stored }: Options) {
  const agent = new Agent({ keepAlive: true });

  function forward({ headers, body }: Pick<Received, "headers" | "body">) {
    const socketPath = join(folder, readdirSync(folder)[0]!, "db");
    return new Promise<{ status: number; body: string }>((resolve, reject) => {
      request({ socketPath, agent, method: "POST", headers }, (response) => {
        text(response).then((reply) => resolve({ status: response.statusCode!, body: reply }), reject);
      })
        .on("error", reject)
        .end(body);
    });
  }

  const server = await startHttpServer(async (received, response) => {
    server.requests.length = 0;
    const trouble = fault();
    if (trouble === "throttled") return { status: 400, headers: TYPE, json: THROTTLED };
    if (trouble === "request dropped") return void response.destroy();
    if (trouble === "delayed") await sleep(DELAY_MS);
    const reply = await forward(received);
    if (reply.status === 200 && received.headers["x-amz-target"]?.includes("PutItem"))
      stored(JSON.parse(received.body).Item);
    return trouble === "reply dropped" ? void response.destroy() : { ...reply, headers: TYPE };
  });

  return {
    port: server.port,
    /** All of the table, or of one index, with no faults. */
    async scan(IndexName?: string): Promise<Attributes[]> {
      const headers = {
        ...TYPE,
        "x-amz-target": "DynamoDB_20120810.Scan",
        "x-amz-date": "20300101T000000Z",
        authorization: "AWS4-HMAC-SHA256 Credential=soak, SignedHeaders=host, Signature=0",
      };
      const items: Attributes[] = [];
      let ExclusiveStartKey: Attributes | undefined;
      do {
        const body = JSON.stringify({ TableName: "podless", IndexName, ExclusiveStartKey });
        const reply = await forward({ headers, body });
        if (reply.status !== 200) throw new Error(`the store refused a scan: ${reply.body}`);
        const page = JSON.parse(reply.body);
        items.push(...page.Items);
        ExclusiveStartKey = page.LastEvaluatedKey;
      } while (ExclusiveStartKey);
      return items;
    },
    async stop() {
      agent.destroy();
      await server.stop();
    },
  };
}
