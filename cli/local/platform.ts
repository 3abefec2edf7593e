import { randomUUID } from "node:crypto";
import { DEFINITIONS } from "../../functions/definitions.ts";
import { RECONCILERS } from "../../functions/reconcilers.ts";
import { dynamoRecords } from "../../shared/aws/dynamo-records.ts";
import { dynamoStore } from "../../shared/aws/dynamo-store.ts";
import { dynamoTable } from "../../shared/aws/dynamo-table.ts";
import { handle } from "../../shared/engine/handle.ts";
import type { Environment } from "../../shared/engine/host.ts";
import type { Item } from "../../shared/engine/item.ts";
import type { Message } from "../../shared/engine/messages.ts";
import type { Runtime } from "../../shared/engine/platform.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { once } from "../../shared/once.ts";
import { SECOND } from "../../shared/units/time.ts";
import { TABLE_NAME, type Database } from "./database.ts";
import { timerQueue } from "./timer-queue.ts";

export interface EmbeddedOptions extends Pick<Runtime, "config" | "connect" | "log" | "publisher"> {
  readonly environment: Environment;
  readonly onWrite?: (item: Item) => void;
}

interface EmbeddedRuntime extends Runtime {
  /** Ends the steps that are under way, then closes the database. */
  close(): Promise<void>;
}

/** The engine and every reconciler in one process, on the real DynamoDB adapter. It holds no product logic. */
export function embeddedRuntime(database: Database, { environment, onWrite, ...given }: EmbeddedOptions): EmbeddedRuntime {
  const table = dynamoTable(database.client, TABLE_NAME);
  const workQueue = timerQueue(deliver, given.log);
  const runtime: Runtime = {
    ...given,
    store: observed(dynamoStore(table), onWrite),
    records: dynamoRecords(table, randomUUID),
    workQueue,
    meter: () => undefined,
    now: () => Date.now(),
    newRevision: randomUUID,
  };
  const functions = new Map(
    DEFINITIONS.flatMap((definition) => {
      const create = RECONCILERS[definition.name];
      return create ? [[definition.reconciles?.name, { definition, reconciler: once(() => create(environment)) }]] : [];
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
      await handle({ ...runtime, definition, reconciler: await reconciler() }, message, {
        retried,
        signal: deadline.signal,
      });
    } finally {
      clearTimeout(timer);
      deadlines.delete(deadline);
    }
  }

  return {
    ...runtime,
    async close() {
      const closing = workQueue.close();
      // A step that is cut short might store that as an Error measurement. From here on nothing is stored.
      runtime.store.write = () => Promise.reject(new Error("the platform is closing"));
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
