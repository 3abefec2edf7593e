import { setMaxListeners } from "node:events";

/** On Node 20, `AbortSignal.any` leaks with a parent that lives long, and can lose a timeout to garbage collection. */
export function deadlineWithin(parent: AbortSignal, timeoutMs: number): { signal: AbortSignal; release: () => void } {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  // Each call in flight listens, and a step may have many.
  setMaxListeners(0, parent);
  if (parent.aborted) abort();
  parent.addEventListener("abort", abort);
  const release = (): void => {
    clearTimeout(timer);
    parent.removeEventListener("abort", abort);
  };
  return { signal: controller.signal, release };
}

/** For work that cannot itself be aborted, or that others are waiting for too. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(new Error("aborted", { cause: signal.reason }));
    setMaxListeners(0, signal);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
