// Loads a handler, and for each message from its parent times one invocation of it.
const { handler } = await import(process.argv[2]);

process.on("message", async ({ body, Key }) => {
  const Records = [{ messageId: "m", body, attributes: { ApproximateReceiveCount: "1" }, eventSourceARN: "arn:q" }];
  const start = process.hrtime.bigint();
  const { batchItemFailures } = await handler({ Records, Key }, { getRemainingTimeInMillis: () => 120_000 });
  if (batchItemFailures.length > 0) throw new Error("the step failed");
  process.send({ milliseconds: Number(process.hrtime.bigint() - start) / 1e6, rss: process.memoryUsage.rss() });
});
process.send("ready");
