import type { SQSBatchResponse, SQSRecord } from "aws-lambda";
import { handle } from "../engine/handle.ts";
import { errorFields } from "../engine/log.ts";
import { messageSchema, runOf } from "../engine/messages.ts";
import type { Engine } from "../engine/platform.ts";
import { SECOND } from "../units/time.ts";

/** Kept back from the reconciler, for the engine's write and sends. */
const ENGINE_MARGIN = 10 * SECOND;
/** With less time than this, a step would be blamed for the slowness of those before it. */
const MIN_STEP_TIME = 15 * SECOND;

/** Handles one SQS batch, and names the messages that must be delivered again. */
export async function handleBatch(
  engine: Engine,
  records: readonly SQSRecord[],
  timeLeft: () => number,
): Promise<SQSBatchResponse> {
  const failed: SQSRecord[] = [];

  async function deliver(record: SQSRecord): Promise<void> {
    const expiry = new AbortController();
    const timer = setTimeout(() => expiry.abort(), timeLeft() - ENGINE_MARGIN);
    let runId: string | undefined;
    try {
      const message = messageSchema.parse(JSON.parse(record.body));
      runId = runOf(message);
      await handle(engine, message, { retried: isRetried(record), signal: expiry.signal });
    } catch (error) {
      engine.log.error("a message failed", { messageId: record.messageId, runId, ...errorFields(error) });
      failed.push(record);
    } finally {
      clearTimeout(timer);
    }
  }

  await Promise.all(records.filter((record) => !isRetried(record)).map(deliver));
  // One of these may be what killed the function last time. Taken one at a time, only that one gets the strike.
  for (const record of records.filter(isRetried)) {
    if (timeLeft() - ENGINE_MARGIN >= MIN_STEP_TIME) await deliver(record);
    else failed.push(record);
  }
  return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}

function isRetried({ attributes }: SQSRecord): boolean {
  return Number(attributes.ApproximateReceiveCount) > 1;
}
