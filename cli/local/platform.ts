import { randomUUID } from "node:crypto";
import { DEFINITIONS } from "../../functions/definitions.ts";
import { RECONCILERS } from "../../functions/reconcilers.ts";
import { dynamoRecords } from "../../shared/aws/dynamo-records.ts";
import { dynamoStore } from "../../shared/aws/dynamo-store.ts";
import { dynamoTable } from "../../shared/aws/dynamo-table.ts";
import { handle } from "../../shared/engine/handle.ts";
import type { Host } from "../../shared/engine/host.ts";
import type { Item } from "../../shared/engine/item.ts";
import type { Message } from "../../shared/engine/messages.ts";
import type { Platform } from "../../shared/engine/platform.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { once } from "../../shared/once.ts";
import { SECOND } from "../../shared/units/time.ts";
import { TABLE_NAME, type Database } from "./database.ts";
import { timerQueue } from "./timer-queue.ts";

export interface EmbeddedOptions extends Pick<Platform, "config" | "connect" | "log" | "publisher"> {
  readonly host: Host;
  readonly onWrite?: (item: Item) => void;
}

interface EmbeddedPlatform extends Platform {
  /** Ends the steps that are under way, then closes the database. */
  close(): Promise<void>;
}

/** The engine and every reconciler in one process, on the real DynamoDB adapter. It holds no product logic. */
export function embeddedPlatform(database: Database, { host, onWrite, ...given }: EmbeddedOptions): EmbeddedPlatform {
  const table = dynamoTable(database.client, TABLE_NAME);
  const alarm = timerQueue(deliver, given.log);
  const platform: Platform = {
    ...given,
    store: observed(dynamoStore(table), onWrite),
    records: dynamoRecords(table, randomUUID),
    alarm,
    meter: () => undefined,
    now: () => Date.now(),
    newRevision: randomUUID,
  };
  const functions = new Map(
    DEFINITIONS.flatMap((definition) => {
      const create = RECONCILERS[definition.name];
      return create ? [[definition.reconciles?.name, { definition, reconciler: once(() => create(host)) }]] : [];
    }),
  );
  const deadlines = new Set<AbortController>();

  async function deliver(kind: string, message: Message, retried: boolean): Promise<void> {
    const { definition, reconciler } = functions.get(kind) ?? {};
    if (!definition || !reconciler) throw new Error(`nothing reconciles ${kind}`);
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), definition.timeoutSeconds * SECOND);
    deadlines.add(deadline);
    try {
      await handle({ ...platform, definition, reconciler: await reconciler() }, message, {
        retried,
        signal: deadline.signal,
      });
    } finally {
      clearTimeout(timer);
      deadlines.delete(deadline);
    }
  }

  return {
    ...platform,
    async close() {
      const closing = alarm.close();
      // A step that is cut short might store that as an Error measurement. From here on nothing is stored.
      platform.store.write = () => Promise.reject(new Error("the platform is closing"));
      for (const deadline of deadlines) deadline.abort();
      await closing;
      await database.close();
    },
  };
}

function observed(store: Store, onWrite: EmbeddedOptions["onWrite"]): Store {
  return {
    ...store,
    async write(item, expected) {
      const written = await store.write(item, expected);
      if (written) onWrite?.(item);
      return written;
    },
  };
}
