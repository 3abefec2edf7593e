import type { Clock } from "./clock.ts";

/** The engine's share of a function's time, as on Lambda. */
const ENGINE_MARGIN = 10_000;

interface FaultModel {
  readonly clock: Clock;
  readonly random: () => number;
  /** The chance that any one call meets a fault. */
  readonly faultRate: () => number;
}

export interface CallOptions {
  /** What a refused call or a lost reply throws. */
  readonly error?: () => Error;
  /** The client sends it again by itself when a reply is lost, as AWS's SDK does. */
  readonly repeats?: boolean;
  /** How long the other side works on it. */
  readonly takes?: number;
}

const FAULTS = ["crash before", "crash after", "refused", "reply lost", "repeated", "stall"] as const;

/** One run of a function. Each of its calls takes virtual time, and may be the one at which something goes wrong. */
export class Invocation {
  readonly #faults: FaultModel;
  readonly #killedAt: number;
  readonly #onDeath: () => void;
  readonly #abort = new AbortController();
  /** Calls that wait for the clock. With none, a live invocation is busy with something real, such as an import. */
  waiting = 0;
  alive = true;

  constructor(faults: FaultModel, timeoutSeconds: number, onDeath: () => void) {
    const { clock } = faults;
    this.#faults = faults;
    this.#onDeath = onDeath;
    this.#killedAt = clock.now + timeoutSeconds * 1000;
  }

  get signal() {
    return this.#abort.signal;
  }

  die() {
    if (!this.alive) return;
    this.alive = false;
    this.#onDeath();
  }

  /** A dead invocation's calls never return. One that was already sent may still land. */
  call<Result>(effect: () => Promise<Result>, options: CallOptions = {}): Promise<Result> {
    const { clock, random, faultRate } = this.#faults;
    const { error = () => new Error("simulated fault"), repeats = false, takes = 0 } = options;
    const fault = random() < faultRate() ? FAULTS[Math.floor(random() * FAULTS.length)] : undefined;
    if (fault === "crash before") this.die();

    return new Promise((resolve) => {
      if (!this.alive) return;
      this.waiting++;
      const reply = (outcome: Promise<Result>) =>
        this.#after(takes + random() * 10, () => {
          this.waiting--;
          if (fault === "crash after") this.die();
          if (this.alive) resolve(outcome);
        });
      const apply = async (then: (outcome: Promise<Result>) => void) => {
        const outcome = effect();
        await outcome.catch(() => undefined);
        then(outcome);
      };
      const fail = () => {
        const outcome = Promise.reject(error());
        outcome.catch(() => undefined);
        reply(outcome);
      };

      this.#after(fault === "stall" ? random() * 1.2 * (this.#killedAt - clock.now) : 1 + random() * 20, async () => {
        if (fault === "refused") fail();
        else if (fault === "reply lost") await apply(fail);
        else if (fault === "repeated" && repeats) await apply(() => this.#after(random() * 2000, () => apply(reply)));
        else await apply(reply);
      });
    });
  }

  /** Nothing lands later than the function's timeout. The deadlines on the way are met only by those who wait so long. */
  #after(wait: number, action: () => unknown) {
    const { clock } = this.#faults;
    const at = Math.min(clock.now + wait, this.#killedAt);
    const abortAt = this.#killedAt - ENGINE_MARGIN;
    if (at >= abortAt) clock.at(abortAt, () => this.alive && this.#abort.abort());
    if (at >= this.#killedAt) clock.at(at, () => this.die());
    clock.at(at, action);
  }
}
