import { allOf } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { raceSignal } from "../base/timeout.ts";
import { keyOf } from "../kinds/run.ts";
import { contextFor } from "./context.ts";
import { busEvent } from "./events.ts";
import { dueAt, hasEnded, nextMirrorRetry, withFault, type Item } from "./item.ts";
import { SchedulerFault, type Delivery, type Engine } from "./ports.ts";
import { poke, startRun, stopRun } from "./requests.ts";

/** After a write: schedules the next wake, mirrors the run, and sends the outbox. All of it is safe to repeat. */
export async function followUp(engine: Engine, item: Item, delivery: Delivery): Promise<void> {
  // The wake waits for a receipt, but not for a cluster that is known to be away.
  const wakesLast = engine.reconciler.mirrorWithReceipt !== undefined && !item.unmirrored;
  let fault = wakesLast ? undefined : await setWake(engine, item);
  const { failure, receipt } = await mirror(engine, item, delivery);
  if (wakesLast) fault = await setWake(engine, item, receipt);
  if (delivery.receipt && !receipt && !failure && !hasEnded(item.run)) await poke(engine, item.run.id);
  await sendOutbox(engine, item);
  await recordFollowUp(engine, item, failure, fault);
}

/** Mirrors a run after a poke that changed nothing. A resync sends such a poke to repair an object. */
export async function mirrorOnly(engine: Engine, item: Item, delivery: Delivery): Promise<void> {
  await recordFollowUp(engine, item, (await mirror(engine, item, delivery)).failure);
}

/** A `SchedulerFault` is returned and not thrown, because the wake is on its way and the run can carry on. */
export async function setWake(
  { workQueue, meter, log }: Engine,
  item: Item,
  receipt?: string,
): Promise<SchedulerFault | undefined> {
  const at = dueAt(item);
  if (at === undefined) return undefined;
  try {
    await workQueue.send(
      keyOf(item.run.id).kind,
      { type: "wake", id: item.run.id, revision: item.revision, receipt },
      at,
    );
    return undefined;
  } catch (error) {
    if (!(error instanceof SchedulerFault)) throw error;
    meter("SchedulerFaults", 1);
    log.warn(error.message);
    return error;
  }
}

interface Failure {
  readonly error: unknown;
}

/** A cluster that is down must not hold back a verdict's event, so a failure here is noted and not thrown. */
async function mirror(
  engine: Engine,
  { run }: Item,
  { signal, receipt }: Delivery,
): Promise<{ readonly failure?: Failure; readonly receipt?: string }> {
  const { reconciler } = engine;
  if (!reconciler.mirror && !reconciler.mirrorWithReceipt) return {};
  const context = contextFor(engine, keyOf(run.id).cluster, signal, receipt);
  try {
    return await raceSignal(signal, async () => {
      await reconciler.mirror?.(run, context);
      return { receipt: await reconciler.mirrorWithReceipt?.(run, context) };
    });
  } catch (error) {
    engine.log.warn("the mirror failed", { error: messageOf(error) });
    return { failure: { error } };
  }
}

/** Stores that the outbox was sent, and whether the mirror worked. On a conflict, the winner carried both over. */
async function recordFollowUp(engine: Engine, item: Item, failure?: Failure, fault?: SchedulerFault): Promise<void> {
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
  } else if (fault && item.run.fault === undefined) {
    // The revision stays, so that the wake is still good. The next step clears the fault.
    await engine.store.write({ ...sent, run: withFault(item.run, fault) }, item.revision);
  } else if (item.outbox.length > 0) {
    await engine.store.write(sent, item.revision);
  }
}

/** Sends the outbox, and throws unless all of it was sent. Events and run messages go independently of each other. */
async function sendOutbox(engine: Engine, item: Item): Promise<void> {
  const events = item.outbox.flatMap((entry) => (entry.action === "publish" ? [busEvent(item.run, entry.event)] : []));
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
  await allOf<unknown>([
    ...outbox.filter((entry) => entry.action === "stop").map(({ id, stop }) => stopRun(engine, id, stop)),
    ...outbox.filter((entry) => entry.action === "poke").map(({ id }) => poke(engine, id)),
  ]);
}
