import type { Instant } from "./time.ts";

const MAX_CONFLICT_ATTEMPTS = 5;

/** What an attempt returns to `retryOnConflict` when its conditional write lost to another writer. */
export class Conflict {
  /** What to throw if this was the last attempt. */
  readonly error: Error;

  constructor(error: Error | string) {
    this.error = typeof error === "string" ? new Error(error) : error;
  }
}

/**
 * Repeats a read and a conditional write until the write wins. A conflict is returned rather than thrown, so that one
 * from a nested call is never mistaken for the attempt's own.
 */
export async function retryOnConflict<Result>(
  attempt: () => Promise<Result | Conflict>,
  maxAttempts = MAX_CONFLICT_ATTEMPTS,
): Promise<Result> {
  for (let attempts = 1; ; attempts++) {
    const result = await attempt();
    if (!(result instanceof Conflict)) return result;
    if (attempts === maxAttempts) throw result.error;
  }
}

/** The delay before a retry, which doubles with each failure up to `maxMs`. */
export function exponentialBackoff(failures: number, initialMs: number, maxMs = Infinity): number {
  return Math.min(initialMs * 2 ** failures, maxMs);
}

export interface PollLimits {
  readonly minMs: number;
  readonly maxMs: number;
}

/**
 * When to check again on something that has been awaited `since` then. Most waits are short, so the interval starts
 * small and grows to a quarter of the time waited. A deadline that is still ahead is never overshot.
 */
export function nextPoll({ minMs, maxMs }: PollLimits, since: Instant, now: Instant, deadline = Infinity): Instant {
  const next = now + Math.min(Math.max(Math.round((now - since) / 4) || 0, minMs), maxMs);
  return deadline > now ? Math.min(next, deadline) : next;
}
