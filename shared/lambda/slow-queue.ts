// An instance is busy until the slowest step of its batch ends, and a queue has only so many instances. So a step that
// waits for a slow host moves to a second queue, with instances of its own, and the first is left to the quick ones.

import { SECOND } from "../base/time.ts";
import { TimeoutError, withTimeout } from "../base/timeout.ts";
import { handle } from "../controller/handle.ts";
import { contextFor } from "../engine/context.ts";
import type { Message } from "../engine/messages.ts";
import { Postponed, SLOW_QUEUE, type Delivery, type Engine } from "../engine/ports.ts";
import type { Reconciler } from "../engine/reconciler.ts";
import { keyOf } from "../kinds/run.ts";

/** After this long, a step on the first queue is given up. Nothing of it is stored, and it starts again on the second. */
const PATIENCE = 2 * SECOND;
/** A run stays on the slow queue until a step takes less than this. */
const QUICK = SECOND;

/** Handles a message from the first queue or from the slow one, and sends each run's next wake the right way. */
export async function handleOrPostpone(
  engine: Engine,
  message: Message,
  delivery: Delivery,
  isOnSlowQueue: boolean,
): Promise<void> {
  const { workQueue, reconciler, now } = engine;
  const wasSlow = message.type === "wake" && message.slow === true;
  // A copy would not say that it was delivered before, so such a message is handled where it is.
  const mayMove = !isOnSlowQueue && !delivery.retried;
  if (mayMove && wasSlow) return workQueue.send(SLOW_QUEUE, message);

  const startedAt = now();
  let hasStepped = false;
  const step: Reconciler["step"] = (run, context) => {
    hasStepped = true;
    if (!mayMove || run.stop || reconciler.mayRestart?.(run) !== true) return reconciler.step(run, context);
    // A new context, so that the step's calls to its cluster end with it too.
    const { cluster } = keyOf(run.id);
    return withinPatience(context.signal, (signal) =>
      reconciler.step(run, contextFor({ ...engine, log: context.log }, cluster, signal, context.receipt)),
    );
  };
  const send: typeof workQueue.send = (kind, next, at) => {
    const isSlow = hasStepped ? now() - startedAt >= QUICK : wasSlow;
    return workQueue.send(kind, next.type === "wake" && isSlow ? { ...next, slow: true } : next, at);
  };

  try {
    await handle(
      { ...engine, reconciler: { ...reconciler, step }, workQueue: { ...workQueue, send } },
      message,
      delivery,
    );
  } catch (error) {
    if (!(error instanceof Postponed)) throw error;
    await workQueue.send(SLOW_QUEUE, message);
  }
}

async function withinPatience<Result>(
  parent: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  let own: AbortSignal | undefined;
  try {
    return await withTimeout(PATIENCE, (signal) => work((own = signal)), parent);
  } catch (error) {
    throw error instanceof TimeoutError && own?.aborted && !parent.aborted ? new Postponed() : error;
  }
}
