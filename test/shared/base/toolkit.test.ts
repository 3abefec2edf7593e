import { describe, expect, it } from "vitest";
import { CircuitBreaker } from "../../../shared/base/breaker.ts";
import { Conflict, nextPoll, retryOnConflict } from "../../../shared/base/retry.ts";
import { raceSignal, TimeoutError, withTimeout } from "../../../shared/base/timeout.ts";

const forever = () => new Promise<never>(() => undefined);

describe("a timeout", () => {
  it("aborts the work's signal, and stops waiting for work that ignores it", async () => {
    let given: AbortSignal | undefined;
    await expect(withTimeout(1, (signal) => ((given = signal), forever()))).rejects.toThrow(TimeoutError);
    expect(given?.aborted).toBe(true);
  });

  it("ends with its parent, however long it is", async () => {
    const parent = new AbortController();
    const waiting = withTimeout(Infinity, forever, parent.signal);
    parent.abort();
    await expect(waiting).rejects.toThrow(TimeoutError);
  });

  it("starts no work once its signal has aborted", async () => {
    let started = false;
    await expect(raceSignal(AbortSignal.abort(), async () => (started = true))).rejects.toThrow(TimeoutError);
    expect(started).toBe(false);
  });
});

describe("a conflict", () => {
  it("is retried until the write wins, or else five times", async () => {
    let attempts = 0;
    expect(await retryOnConflict(async () => (++attempts < 3 ? new Conflict("lost") : attempts))).toBe(3);
    attempts = 0;
    await expect(retryOnConflict(async () => new Conflict(`lost ${++attempts}`))).rejects.toThrow("lost 5");
  });

  it("of a nested write is not retried again", async () => {
    let attempts = 0;
    const nested = () => retryOnConflict(async () => new Conflict(`lost ${++attempts}`));
    await expect(retryOnConflict(nested)).rejects.toThrow("lost 5");
  });
});

it.each([
  ["starts at the minimum", 0, Infinity, 10],
  ["is a quarter of the time waited", 200, Infinity, 250],
  ["stops growing at the maximum", 1000, Infinity, 1100],
  ["does not overshoot the deadline", 1000, 1020, 1020],
  ["does not spin at the deadline", 1000, 1000, 1100],
])("the time to the next poll %s", (_, now, deadline, next) => {
  expect(nextPoll({ minMs: 10, maxMs: 100 }, 0, now, deadline)).toBe(next);
});

it("a circuit opens after three timeouts, for its key alone, and then lets one call decide", () => {
  let now = 0;
  const breaker = new CircuitBreaker(() => now);
  const states = [1, 2, 3].map(() => (breaker.recordTimeout("a", new Error("slow")), breaker.check("a")?.retryAfterMs));
  expect([states, breaker.check("b")]).toEqual([[undefined, undefined, 30_000], undefined]);
  now += 30_000;
  expect([breaker.check("a"), breaker.check("a")?.timeouts]).toEqual([undefined, 3]);
  breaker.reset("a");
  expect(breaker.check("a")).toBeUndefined();
});
