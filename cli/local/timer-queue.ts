import pLimit, { type LimitFunction } from "p-limit";
import { messageOf } from "../../shared/base/errors.ts";
import type { Log } from "../../shared/base/log.ts";
import { exponentialBackoff } from "../../shared/base/retry.ts";
import { MINUTE, SECOND, type Instant } from "../../shared/base/time.ts";
import { runOf, type Message } from "../../shared/engine/messages.ts";
import type { WorkQueue } from "../../shared/engine/ports.ts";

const CONCURRENCY = 100;
const MAX_ATTEMPTS = 5;
/**
 * A run's message waits up to this long for the previous one. The engine needs no such order, but a local command exits
 * before the late clean-up that would undo the effects of a step that lost its write.
 */
const MAX_ORDERING_WAIT = 2 * SECOND;

type Deliver = (kind: string, message: Message, retried: boolean) => Promise<void>;

interface TimerQueue extends WorkQueue {
  /** Drops what is waiting, and resolves when what is under way has ended. */
  close(): Promise<void>;
}

/** Timers in the place of SQS and Scheduler. */
export function timerQueue(deliver: Deliver, log: Log): TimerQueue {
  const timers = new Set<NodeJS.Timeout>();
  const underWay = new Set<Promise<void>>();
  const lastByRun = new Map<string, Promise<void>>();
  const limits = new Map<string, LimitFunction>();
  let closed = false;

  function at(instant: Instant, action: () => void): void {
    if (closed) return;
    const wait = instant - Date.now();
    if (wait <= 0) {
      action();
      return;
    }
    // In short stretches, since a timer stands still while a laptop sleeps.
    const timer = setTimeout(() => timers.delete(timer) && at(instant, action), Math.min(wait, MINUTE));
    timers.add(timer);
  }

  async function attempt(kind: string, message: Message, tries: number, before?: Promise<void>): Promise<void> {
    if (before) await Promise.race([before, new Promise((resolve) => setTimeout(resolve, MAX_ORDERING_WAIT).unref())]);
    const limit = limits.get(kind) ?? pLimit(CONCURRENCY);
    limits.set(kind, limit);
    try {
      await limit(async () => closed || deliver(kind, message, tries > 1));
    } catch (error) {
      if (!closed) log.error("a message failed", { kind, type: message.type, tries, error: messageOf(error) });
      if (tries < MAX_ATTEMPTS)
        at(Date.now() + exponentialBackoff(tries, SECOND / 4), () => begin(kind, message, tries + 1));
    }
  }

  function begin(kind: string, message: Message, tries: number): void {
    const run = runOf(message);
    const work = attempt(kind, message, tries, run && lastByRun.get(run)).finally(() => {
      underWay.delete(work);
      if (run && lastByRun.get(run) === work) lastByRun.delete(run);
    });
    underWay.add(work);
    if (run) lastByRun.set(run, work);
  }

  function send(kind: string, message: Message, instant = 0): Promise<void> {
    at(instant, () => begin(kind, message, 1));
    return Promise.resolve();
  }

  return {
    send,
    async sendAll(kind, messages) {
      for (const message of messages) await send(kind, message);
    },
    async close() {
      closed = true;
      timers.forEach(clearTimeout);
      await Promise.all(underWay);
    },
  };
}
