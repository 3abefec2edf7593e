// Takes one run's steps in a process that holds nothing else, and prints what they cost. Its parent has the table.
import { randomUUID } from "node:crypto";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { recommenderReconciler } from "../../../functions/recommender/reconciler.ts";
import { dynamoRecords } from "../../../shared/lambda/dynamo-records.ts";
import { dynamoTable } from "../../../shared/lambda/dynamo-table.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";

const [address, table = ""] = process.argv.slice(2);
const reconciler = recommenderReconciler({ deployed: false, env: {}, secrets: [] });
const context: any = {
  now: Date.now,
  log: SILENT_LOG,
  config: configSchema.parse({
    clusters: { prod: { podScaler: { prometheus: { address }, history: "1d", resolution: "1m" } } },
  }),
  records: dynamoRecords(dynamoTable(new DynamoDBClient({}), table), randomUUID),
};

const run: any = { id: "prod/-/RecommendationRun/usage/bench", status: reconciler.kind.pending };
const steps: number[] = [];
while (!isVerdict(run.status.phase)) {
  const start = performance.now();
  run.status = (await reconciler.step(run, { ...context, signal: new AbortController().signal })).status;
  steps.push(performance.now() - start);
}
console.log(JSON.stringify({ status: run.status, steps, peakKb: process.resourceUsage().maxRSS }));
process.exit();
