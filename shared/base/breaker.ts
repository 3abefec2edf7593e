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
  /** Who made the first few of those calls, where that is known. */
  readonly callers: readonly string[];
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
    this.#open(key, circuit);
    return undefined;
  }

  /** With a `caller`, its timeouts count only once, so that it cannot open the circuit alone. */
  recordTimeout(key: string, cause: Cause, caller?: string): void {
    const { timeouts = 0, callers = [] } = this.#circuits.get(key) ?? {};
    if (caller !== undefined && callers.includes(caller)) return;
    const known = caller === undefined ? callers : [...callers, caller].slice(0, TIMEOUTS_TO_OPEN);
    this.#open(key, { timeouts: timeouts + 1, cause, callers: known });
  }

  /** Records a call that ended in time, whether or not it succeeded. */
  reset(key: string): void {
    this.#circuits.delete(key);
  }

  #open(key: string, circuit: Omit<Circuit<Cause>, "openUntil">): void {
    this.#circuits.set(key, { ...circuit, openUntil: this.#now() + OPEN_FOR }, FORGET_AFTER);
  }
}
