import { setTimeout as sleep } from "node:timers/promises";

interface Patience {
  /** Names the wait in the error. */
  what?: string;
  timeoutMs?: number;
  /** Ends the wait at once by throwing, as when the program that is waited for has died. */
  giveUp?: () => void;
}

/**
 * Tries `check` until it neither throws nor returns `false`, and gives its result. So it takes a condition as well as
 * a block of `expect`s. Mind that `undefined` passes, since such a block returns it.
 */
export async function eventually<T>(check: () => T | Promise<T>, patience: Patience = {}): Promise<Exclude<T, false>> {
  const { what = "a condition", timeoutMs = 90_000, giveUp } = patience;
  const deadline = performance.now() + timeoutMs;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 200)) {
    giveUp?.();
    let cause: unknown;
    try {
      const result = await check();
      if (result !== false) return result as Exclude<T, false>;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) {
      const last = cause instanceof Error ? cause.message : `${check.toString()} stayed false`;
      throw new Error(`Waited ${timeoutMs / 1000} s for ${what}: ${last}`, { cause });
    }
    await sleep(pause);
  }
}
