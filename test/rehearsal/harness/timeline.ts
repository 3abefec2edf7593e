import { setImmediate as turn } from "node:timers/promises";

export type Timeline = ReturnType<typeof createTimeline>;

/** The rehearsal's clock, and all that is to happen. It runs at the real pace, and can jump while nothing is busy. */
export function createTimeline(onError: (error: unknown) => void) {
  const agenda: { time: number; action: () => unknown }[] = [];
  const busy = new Set<Promise<unknown>>();
  let offset = 0;
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;

  const now = () => Date.now() + offset;

  function track<T>(work: Promise<T>): Promise<T> {
    const done: Promise<unknown> = work.catch(() => undefined).finally(() => busy.delete(done));
    busy.add(done);
    return work;
  }

  function runDue() {
    while (!stopped && agenda[0] && agenda[0].time <= now()) {
      track(Promise.resolve().then(agenda.shift()!.action)).catch(onError);
    }
    arm();
  }

  function arm() {
    clearTimeout(timer);
    if (!stopped && agenda[0]) timer = setTimeout(runDue, Math.min(agenda[0].time - now(), 60_000));
  }

  /** Waits until nothing is running or due. */
  async function settle() {
    do {
      await Promise.all(busy);
      await turn();
      runDue();
    } while (busy.size > 0);
  }

  return {
    now,
    offset: () => offset,
    track,
    settle,
    at(time: number, action: () => unknown) {
      agenda.splice(agenda.findLastIndex((entry) => entry.time <= time) + 1, 0, { time, action });
      arm();
    },
    /** When the next thing is to happen. */
    next: () => agenda[0]?.time,
    /** Moves the clock on, stopping for everything on the way. */
    async skipTo(time: number) {
      await settle();
      while (now() < time) {
        offset += Math.max(0, Math.min(agenda[0]?.time ?? time, time) - now());
        await settle();
      }
    },
    /** Lets what is running end, and starts nothing more. */
    async stop() {
      stopped = true;
      await settle();
    },
  };
}
