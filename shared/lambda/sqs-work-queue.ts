import { SendMessageBatchCommand, SendMessageCommand, type SQSClient } from "@aws-sdk/client-sqs";
import type { Wake } from "../engine/messages.ts";
import type { WorkQueue } from "../engine/ports.ts";
import { MINUTE, SECOND, type Instant } from "../base/time.ts";
import { inBatches } from "../base/concurrency.ts";

/** Longer waits go to Scheduler, which is precise only to a minute and must not be given a time that is near. */
export const MAX_QUEUE_DELAY = 2 * MINUTE;
/** Lambda's loop detection is off for these functions, so nothing else would slow a run that wakes itself at once. */
const MIN_DELAY_SECONDS = 1;

/** Delivers a wake to the function's own queue through Scheduler, up to 65 seconds before `dueAt`. */
export type ScheduleWake = (wake: Wake, dueAt: Instant) => Promise<void>;

interface SqsWorkQueueOptions {
  readonly client: SQSClient;
  /** By kind. */
  readonly queueUrls: Readonly<Record<string, string>>;
  readonly now: () => Instant;
  /** Absent in a function that never schedules a wake, such as the API. */
  readonly schedule?: ScheduleWake;
}

export function sqsWorkQueue({ client, queueUrls, now, schedule }: SqsWorkQueueOptions): WorkQueue {
  const urlOf = (kind: string): string => {
    const url = queueUrls[kind];
    if (url === undefined) throw new Error(`this function was given no queue for ${kind}`);
    return url;
  };

  return {
    async send(kind, message, at) {
      const wait = at === undefined ? undefined : at - now();
      if (schedule && message.type === "wake" && at !== undefined && at - now() > MAX_QUEUE_DELAY)
        return schedule(message, at);
      const DelaySeconds = wait === undefined ? 0 : Math.max(MIN_DELAY_SECONDS, Math.ceil(wait / SECOND));
      await client.send(
        new SendMessageCommand({ QueueUrl: urlOf(kind), MessageBody: JSON.stringify(message), DelaySeconds }),
      );
    },

    async sendAll(kind, messages) {
      for (const batch of inBatches(messages, 10)) {
        const Entries = batch.map((message, index) => ({ Id: String(index), MessageBody: JSON.stringify(message) }));
        const { Failed = [] } = await client.send(new SendMessageBatchCommand({ QueueUrl: urlOf(kind), Entries }));
        if (Failed.length > 0)
          throw new Error(`SQS refused ${Failed.length} of ${batch.length} messages: ${Failed[0]?.Code ?? ""}`);
      }
    },
  };
}
