import { randomUUID } from "node:crypto";
import { deployedTable } from "../../shared/aws/deployed-table.ts";
import { dynamoRecords } from "../../shared/aws/dynamo-records.ts";
import { deployedConfig } from "../../shared/aws/environment.ts";
import { httpHandler } from "../../shared/aws/http-handler.ts";
import { deployedHookKey } from "../../shared/cluster/hook-key.ts";
import { once } from "../../shared/once.ts";
import { admissionDefinition } from "./definition.ts";
import { admissionEndpoints } from "./endpoints.ts";
import { jsonLog } from "./log.ts";

const { env } = process;
const log = jsonLog(admissionDefinition.name, (line) => process.stdout.write(line));
const config = deployedConfig(env);

// Only a Build's pod needs the cluster.
const connector = once(async () => {
  const { connectDeployed } = await import("../../shared/cluster/deployed.ts");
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
