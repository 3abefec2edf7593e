import { keyOf } from "../kinds/run-id.ts";
import { advance, changesNothing, recordFailure } from "./advance.ts";
import { contextFor, inTime } from "./context.ts";
import { followUp, mirrorOnly, setWake } from "./follow-up.ts";
import { checkStorable, dueAt, hasEnded, type Item } from "./item.ts";
import { errorFields } from "./log.ts";
import type { Poke, Wake } from "./messages.ts";
import type { Delivery, Engine } from "./platform.ts";
import { abandon, withDueStop } from "./strikes.ts";

/** A message that loses this many writes in a row goes back to the queue. */
const MOST_LOSSES = 5;

/** One step of one run, with no lock and no transaction: read, reconcile, write conditionally, follow up. */
export async function stepRun(engine: Engine, message: Wake | Poke, delivery: Delivery): Promise<void> {
  for (let losses = 0; losses < MOST_LOSSES; losses++) {
    const item = await engine.store.read(message.id);
    if (!item || (await attempt(engine, item, message, delivery)) === "done") return;
    // Whoever won has set the next wake. But a retry may have lost to its own earlier try, which then died.
    if (message.type === "wake" && !delivery.retried) return;
  }
  throw new Error(`lost ${MOST_LOSSES} writes in a row`);
}

async function attempt(engine: Engine, item: Item, message: Wake | Poke, delivery: Delivery): Promise<"done" | "lost"> {
  const due = dueAt(item);
  const stale = message.type === "wake" && message.revision !== item.revision;
  const early = message.type === "wake" && !item.unseen && (due === undefined || due > engine.now());

  const next = stale || early ? undefined : await reconcile(engine, item, message, delivery);
  if (next === "lost") return "lost";
  if (next) {
    if (!(await engine.store.write(next, item.revision))) return "lost";
    if (next.run.status.phase !== item.run.status.phase)
      engine.log.info(`now ${next.run.status.phase}`, { reason: next.run.status.message });
    await followUp(engine, next, delivery);
  } else if (delivery.retried || (!stale && item.outbox.length > 0)) {
    // The earlier try may have died after its write.
    await followUp(engine, item, delivery);
  } else if (message.type === "poke") {
    await mirrorOnly(engine, item, delivery);
  } else if (!stale) {
    await setWake(engine, item);
  }
  return "done";
}

/** The item to write, or `undefined` if there is nothing to write. */
async function reconcile(
  engine: Engine,
  read: Item,
  message: Wake | Poke,
  delivery: Delivery,
): Promise<Item | "lost" | undefined> {
  // A due wake always writes, or duplicates of a polling run's wake would each set another.
  const mustWrite = message.type === "wake" || read.unseen === true;
  if (message.type === "wake") engine.meter("WakeLateness", Math.max(0, engine.now() - (dueAt(read) ?? Infinity)));

  const item = withDueStop(read, engine.now());
  const { run, wakeAt, expireAt } = item;
  const resting = hasEnded(run) && !item.unseen && (wakeAt === undefined || wakeAt > engine.now());
  if (resting) return mustWrite ? advance(engine, item, { status: run.status, wakeAt, expireAt }) : undefined;

  const abandoned = abandon(item);
  if (abandoned) return advance(engine, item, abandoned);

  // A step that kills the function cannot report it, so a retry takes its strike in advance. Success clears it.
  if (delivery.retried && !(await engine.store.write({ ...read, strikes: (read.strikes ?? 0) + 1 }, read.revision)))
    return "lost";

  engine.meter("Steps", 1);
  try {
    const context = contextFor(engine, keyOf(run.id).cluster, delivery.signal);
    const next = advance(engine, item, await inTime(delivery.signal, () => engine.reconciler.step(run, context)));
    if (!mustWrite && !delivery.retried && changesNothing(read, next)) return undefined;
    checkStorable(next);
    return next;
  } catch (error) {
    engine.meter("StepErrors", 1);
    engine.log.warn("a step failed", errorFields(error));
    // A run that is already backing off has its retry coming, and pokes must not use up its strikes.
    const backingOff = read.strikes !== undefined && wakeAt !== undefined && !mustWrite;
    return backingOff ? undefined : recordFailure(engine, item, error);
  }
}
