import { keyOf } from "../kinds/run-id.ts";
import type { Item } from "./item.ts";
import type { Engine } from "./platform.ts";
import { poke, startRun, stopRun } from "./requests.ts";

/** Throws unless all of it was sent. A bus that is down does not hold back the runs, nor the other way round. */
export async function sendOutbox(engine: Engine, item: Item): Promise<void> {
  const events = item.outbox.flatMap((entry) => (entry.action === "publish" ? [entry.event] : []));
  await allOf([...(events.length > 0 ? [engine.publisher.publish(events)] : []), sendRunMessages(engine, item)]);
}

async function sendRunMessages(engine: Engine, { run, outbox }: Item): Promise<void> {
  // Starts go first: a stop that found no run would be lost.
  const starts = outbox.filter((entry) => entry.action === "start");
  await allOf(
    starts.map(async ({ run: child }) => {
      const kind = engine.definition.starts?.find(({ name }) => name === keyOf(child.id).kind);
      if (!kind) throw new Error(`${engine.definition.name} cannot start ${child.id}`);
      await startRun(engine, kind, child, run.id);
    }),
  );
  await allOf([
    ...outbox.filter((entry) => entry.action === "stop").map(({ id, stop }) => stopRun(engine, id, stop)),
    ...outbox.filter((entry) => entry.action === "poke").map(({ id }) => poke(engine, id)),
  ]);
}

/** Waits for all of them even if one fails, since Lambda freezes whatever is left running. */
async function allOf(work: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}
