import { messageOf } from "../errors.ts";
import { keyOf } from "../kinds/run-id.ts";
import { nextMirrorRetry, withFault } from "./advance.ts";
import { contextFor, inTime } from "./context.ts";
import { dueAt, type Item } from "./item.ts";
import { sendOutbox } from "./outbox.ts";
import type { Delivery, Engine } from "./platform.ts";

/** What follows a write: the next wake, the mirror and the outbox. All of it is safe to repeat. */
export async function followUp(engine: Engine, item: Item, delivery: Delivery): Promise<void> {
  await setWake(engine, item);
  const failure = await mirror(engine, item, delivery);
  await sendOutbox(engine, item);
  await recordFollowUp(engine, item, failure);
}

/** For a poke that changed nothing, which is how a resync asks for a repair. */
export async function mirrorOnly(engine: Engine, item: Item, delivery: Delivery): Promise<void> {
  await recordFollowUp(engine, item, await mirror(engine, item, delivery));
}

export async function setWake({ workQueue }: Engine, item: Item): Promise<void> {
  const at = dueAt(item);
  if (at === undefined) return;
  await workQueue.send(keyOf(item.run.id).kind, { type: "wake", id: item.run.id, revision: item.revision }, at);
}

interface Failure {
  readonly error: unknown;
}

/** A cluster that is down must not hold back a verdict's event, so a failure here is noted and not thrown. */
async function mirror(engine: Engine, { run }: Item, { signal }: Delivery): Promise<Failure | undefined> {
  const { reconciler } = engine;
  if (!reconciler.mirror) return undefined;
  try {
    await inTime(signal, async () => reconciler.mirror?.(run, contextFor(engine, keyOf(run.id).cluster, signal)));
    return undefined;
  } catch (error) {
    engine.log.warn("the mirror failed", { error: messageOf(error) });
    return { error };
  }
}

/** Stores that the outbox is sent and how the mirror fared. If the run has moved on, the winner carried both over. */
async function recordFollowUp(engine: Engine, item: Item, failure: Failure | undefined): Promise<void> {
  const now = engine.now();
  const sent = { ...item, outbox: [] };
  // A cluster that is gone for good must not keep its ended runs for ever.
  const owed = failure !== undefined && now < (item.expireAt ?? Infinity);
  if (owed && !item.unmirrored) {
    // The retry needs a wake of its own, and so a revision of its own.
    const run = withFault(item.run, failure.error);
    const deferred = { ...sent, run, revision: engine.newRevision(), unmirrored: nextMirrorRetry(now, now) };
    if (await engine.store.write(deferred, item.revision)) await setWake(engine, deferred);
  } else if (!owed && item.unmirrored) {
    const run = item.strikes ? item.run : { ...item.run, fault: undefined };
    await engine.store.write({ ...sent, run, unmirrored: undefined }, item.revision);
  } else if (item.outbox.length > 0) {
    await engine.store.write(sent, item.revision);
  }
}
