import { randomUUID } from "node:crypto";
import { once } from "../../shared/base/cache.ts";
import type { Log } from "../../shared/base/log.ts";
import { dynamoRecords } from "../../shared/lambda/dynamo-records.ts";
import { deployedTable } from "../../shared/lambda/dynamo-table.ts";
import { deployedConfig } from "../../shared/lambda/environment.ts";
import { deployedHookKey } from "../../shared/lambda/hook-key.ts";
import { httpHandler } from "../../shared/lambda/http-handler.ts";
import { admissionDefinition } from "./definition.ts";
import { admissionEndpoints } from "./endpoints.ts";

const { env } = process;
const log = jsonLog(admissionDefinition.name, (line) => process.stdout.write(line));
const config = deployedConfig(env);

// Only a Build's pod needs the cluster.
const connector = once(async () => {
  const { connectDeployed } = await import("../../shared/lambda/cluster-access.ts");
  return connectDeployed(config, { functionName: admissionDefinition.name, env });
});

export const handler = httpHandler(
  admissionEndpoints({
    config,
    log,
    hookKey: deployedHookKey(env),
    records: dynamoRecords(deployedTable(env), randomUUID),
    connect: async (cluster, signal) => (await connector())(cluster, signal),
    now: Date.now,
  }),
  log,
);

/** Writes log lines in the format of Powertools without loading it, because a pod is waiting for this function. */
export function jsonLog(service: string, write: (line: string) => void): Log {
  const at =
    (level: string): Log["info"] =>
    (message, fields) =>
      write(`${JSON.stringify({ level, message, timestamp: new Date(), service, ...fields })}\n`);
  return { info: at("INFO"), warn: at("WARN"), error: at("ERROR") };
}
