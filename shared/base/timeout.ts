import { setMaxListeners } from "node:events";

/** Node fires a timer at once if its delay does not fit into 31 bits. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** What `raceSignal` and `withTimeout` throw when they stop waiting. */
export class TimeoutError extends Error {
  override readonly name = "TimeoutError";
}

/**
 * A signal that aborts after `timeoutMs`, or as soon as `parent` does. Declare it with `using`, which clears its timer.
 * `AbortSignal.any` would do the same, but on Node 20 it leaks with a long-lived parent and can lose its timeout.
 */
export function timeoutSignal(timeoutMs: number, parent?: AbortSignal): { readonly signal: AbortSignal } & Disposable {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, Math.min(timeoutMs, MAX_TIMER_MS));
  const stopListening = parent && onAbort(parent, abort);
  return {
    signal: controller.signal,
    [Symbol.dispose]() {
      clearTimeout(timer);
      stopListening?.();
    },
  };
}

/** Waits for `work` until `signal` aborts. Work that ignores the signal keeps running, but no longer holds the caller. */
export function raceSignal<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(new TimeoutError("it ran out of time")));
    if (signal.aborted) stopListening();
    else void work().then(resolve, reject).finally(stopListening);
  });
}

/** Runs `work` with a signal that aborts after `timeoutMs` or with `parent`, and then throws `TimeoutError`. */
export async function withTimeout<Result>(
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<Result>,
  parent?: AbortSignal,
): Promise<Result> {
  using timeout = timeoutSignal(timeoutMs, parent);
  return await raceSignal(timeout.signal, () => work(timeout.signal));
}

function onAbort(signal: AbortSignal, listener: () => void): () => void {
  // Every call in flight listens to its step's signal, and a step may have hundreds.
  setMaxListeners(0, signal);
  signal.addEventListener("abort", listener);
  if (signal.aborted) listener();
  return () => signal.removeEventListener("abort", listener);
}
