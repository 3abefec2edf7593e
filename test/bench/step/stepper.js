// Runs under Node 24: for each message from its parent, one timed step of the real bundle or its four calls made bare.
import { Agent, get } from "node:http";

const [bundle, metricUrl] = process.argv.slice(2);
const work = bundle === "bare" ? await bareCalls() : await realStep();

async function realStep() {
  const { handler } = await import(bundle);
  return async ({ body }) => {
    const Records = [{ messageId: "m", body, attributes: { ApproximateReceiveCount: "1" } }];
    const { batchItemFailures } = await handler({ Records }, { getRemainingTimeInMillis: () => 120_000 });
    if (batchItemFailures.length > 0) throw new Error("the step failed");
  };
}

async function bareCalls() {
  const { DynamoDB } = await import("@aws-sdk/client-dynamodb");
  const { SQS } = await import("@aws-sdk/client-sqs");
  const [table, queue, agent] = [new DynamoDB(), new SQS(), new Agent({ keepAlive: true })];
  const [TableName, QueueUrl] = [process.env.PODLESS_TABLE, JSON.parse(process.env.PODLESS_QUEUES).AnalysisRun];
  return async ({ body, Key }) => {
    const { Item } = await table.getItem({ TableName, Key, ConsistentRead: true });
    await new Promise((resolve) => get(metricUrl, { agent }, (response) => response.resume().on("end", resolve)));
    Item.dueAt = { N: String(Date.now()) };
    const condition = {
      ConditionExpression: "revision = :read",
      ExpressionAttributeValues: { ":read": Item.revision },
    };
    await table.putItem({ TableName, Item, ...condition });
    await queue.sendMessage({ QueueUrl, MessageBody: body, DelaySeconds: 1 });
  };
}

process.on("message", async (message) => {
  const start = process.hrtime.bigint();
  await work(message);
  process.send({ milliseconds: Number(process.hrtime.bigint() - start) / 1e6, rss: process.memoryUsage.rss() });
});
