import { randomUUID } from "node:crypto";
import { connectLocal } from "../../../cli/cluster/connect.ts";
import { openDatabase } from "../../../cli/local/database.ts";
import { RECONCILERS } from "../../../functions/registry.ts";
import { dynamoRecords } from "../../../shared/lambda/dynamo-records.ts";
import { dynamoStore } from "../../../shared/lambda/dynamo-store.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { handle } from "../../../shared/controller/handle.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";

// One tick in a process of its own, as a function would handle it, on the data that a `podless serve` left.

const [data, kind, cluster = ""] = process.argv.slice(2);
const { definition, load } = RECONCILERS[kind as keyof typeof RECONCILERS];
const database = await openDatabase(data);
const table = database.table;
const store = dynamoStore(table);
const records = dynamoRecords(table, randomUUID);
const config = configSchema.parse({ clusters: { default: JSON.parse(cluster) } });
let writes = 0;
const count = async () => {
  writes++;
};

const startedAt = performance.now();
await handle(
  {
    config,
    store: { ...store, write: (...args) => (writes++, store.write(...args)) },
    records: {
      ...records,
      put: (...args) => (writes++, records.put(...args)),
      delete: (...args) => (writes++, records.delete(...args)),
    },
    workQueue: { send: count, sendAll: count },
    publisher: { publish: count },
    connect: connectLocal(config, { env: process.env }),
    log: SILENT_LOG,
    meter: () => undefined,
    now: Date.now,
    newRevision: randomUUID,
    definition,
    reconciler: await load({ deployed: false, env: {}, secrets: [] }),
  },
  { type: "tick", cluster: "default", scheduledTime: new Date().toISOString() },
  { retried: false, signal: AbortSignal.timeout(definition.timeoutSeconds * 1000) },
);
const seconds = (performance.now() - startedAt) / 1000;
console.log(JSON.stringify({ writes, seconds, megabytes: process.resourceUsage().maxRSS / 1024 }));
await database.close();
