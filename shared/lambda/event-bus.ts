import {
  EventBridgeClient,
  PutEventsCommand,
  type EventBridgeClientConfig,
  type PutEventsRequestEntry,
} from "@aws-sdk/client-eventbridge";
import type { Publisher } from "../engine/ports.ts";
import { inBatches } from "../base/concurrency.ts";

const RETRYABLE = new Set(["InternalFailure", "InternalException", "ThrottlingException"]);
const TRIES = 3;

export function eventBus(config: EventBridgeClientConfig, busName: string, source: string): Publisher {
  const client = new EventBridgeClient(config);

  /** PutEvents answers 200 even when entries failed, so the SDK's own retries never see them. */
  async function put(entries: PutEventsRequestEntry[], triesLeft: number): Promise<void> {
    const reply = await client.send(new PutEventsCommand({ Entries: entries }));
    const failed = entries.flatMap((entry, index) => {
      const { EventId, ErrorCode = "no answer" } = reply.Entries?.[index] ?? {};
      return EventId ? [] : [{ entry, code: ErrorCode }];
    });
    if (failed.length === 0) return;
    if (triesLeft > 1 && failed.every(({ code }) => RETRYABLE.has(code)))
      return put(
        failed.map(({ entry }) => entry),
        triesLeft - 1,
      );
    const codes = new Set(failed.map(({ code }) => code));
    throw new Error(`the event bus refused ${failed.length} of ${entries.length} events: ${[...codes].join(", ")}`);
  }

  return {
    async publish(events) {
      const entries = events.map(({ source: own, detailType, detail }) => ({
        EventBusName: busName,
        Source: own ?? source,
        DetailType: detailType,
        Detail: JSON.stringify(detail),
      }));
      for (const batch of inBatches(entries, 10)) await put(batch, TRIES);
    },
  };
}
