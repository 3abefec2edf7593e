import { formatDuration } from "../units/duration.ts";
import { HOUR, MINUTE, SECOND, type Instant } from "../units/time.ts";
import { TtlCache } from "./expiring.ts";
import { HttpError } from "./http.ts";

const TIMEOUTS_IN_A_ROW = 3;
const REST = 30 * SECOND;
const MEMORY = 10 * MINUTE;
/** Beyond 24 days a timer would fire at once. */
const MAX_TIMEOUT = HOUR;

interface Call {
  /** Whose patience this is: one namespace's slow queries must not shut another out. */
  readonly key: string;
  readonly origin: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** Ends calls on time. A host that keeps timing out is left alone for a while, so that it cannot hold every step. */
export class Deadlines {
  readonly #timeouts: TtlCache<{ readonly count: number; readonly last: Instant }>;
  readonly #clock: () => Instant;

  constructor(clock: () => Instant) {
    this.#timeouts = new TtlCache(clock);
    this.#clock = clock;
  }

  async within<Result>(
    { key, origin, timeoutMs, signal }: Call,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const { count = 0, last = 0 } = this.#timeouts.get(key) ?? {};
    const rest = last + REST - this.#clock();
    if (count >= TIMEOUTS_IN_A_ROW && rest > 0) {
      const message = `${origin} timed out ${count} times in a row, and is not asked again for ${formatDuration(rest)}`;
      throw new HttpError(message, { retryAfterMs: rest });
    }

    const stepOver = `${origin} did not answer before the step had to end`;
    if (signal.aborted) throw new HttpError(stepOver);
    const controller = new AbortController();
    let giveUp: (message: string) => void;
    // Not all of the work can be aborted, as when an SDK looks for credentials. So the deadline races it.
    const expired = new Promise<never>((_, reject) => {
      giveUp = (message) => {
        this.#timeouts.set(key, { count: (this.#timeouts.get(key)?.count ?? 0) + 1, last: this.#clock() }, MEMORY);
        reject(new HttpError(message));
        controller.abort();
      };
    });
    const onAbort = (): void => giveUp(stepOver);
    const timer = setTimeout(
      () => giveUp(`${origin} did not answer within ${formatDuration(timeoutMs)}`),
      Math.min(timeoutMs, MAX_TIMEOUT),
    );
    signal.addEventListener("abort", onAbort);
    try {
      const result = await Promise.race([expired, work(controller.signal)]);
      this.#timeouts.delete(key);
      return result;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
    }
  }
}
