import { TtlCache } from "./cache.ts";
import { MINUTE, SECOND, type Instant } from "./time.ts";

const TIMEOUTS_TO_OPEN = 3;
const OPEN_FOR = 30 * SECOND;
const FORGET_AFTER = 10 * MINUTE;

interface Circuit<Cause> {
  /** The number of calls in a row that timed out. */
  readonly timeouts: number;
  readonly openUntil: Instant;
  /** The error of the last of them. */
  readonly cause: Cause;
}

/** Fails calls at once to a target that keeps timing out, so that it cannot use up the time that other runs need. */
export class CircuitBreaker<Cause extends Error> {
  readonly #circuits: TtlCache<Circuit<Cause>>;
  readonly #now: () => Instant;

  constructor(now: () => Instant) {
    this.#circuits = new TtlCache(now);
    this.#now = now;
  }

  /**
   * Returns the open circuit if the call must not be made. When the circuit has been open long enough, one call is let
   * through, and its result decides for the others.
   */
  check(key: string): (Circuit<Cause> & { readonly retryAfterMs: number }) | undefined {
    const circuit = this.#circuits.get(key);
    if (!circuit || circuit.timeouts < TIMEOUTS_TO_OPEN) return undefined;
    const retryAfterMs = circuit.openUntil - this.#now();
    if (retryAfterMs > 0) return { ...circuit, retryAfterMs };
    this.#open(key, circuit.timeouts, circuit.cause);
    return undefined;
  }

  recordTimeout(key: string, cause: Cause): void {
    this.#open(key, (this.#circuits.get(key)?.timeouts ?? 0) + 1, cause);
  }

  /** Records a call that ended in time, whether or not it succeeded. */
  reset(key: string): void {
    this.#circuits.delete(key);
  }

  #open(key: string, timeouts: number, cause: Cause): void {
    this.#circuits.set(key, { timeouts, cause, openUntil: this.#now() + OPEN_FOR }, FORGET_AFTER);
  }
}
