/** A seeded source of numbers in [0, 1). */
export function seeded(seed: number) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** Virtual time: it jumps from one appointment to the next. Appointments at one time keep their order. */
export class Clock {
  now: number;
  /** Latest first, so that the next one is cheap to take. */
  readonly #agenda: { at: number; action: () => unknown }[] = [];

  constructor(start: number) {
    this.now = start;
  }

  get nextAt() {
    return this.#agenda.at(-1)?.at;
  }

  at(instant: number, action: () => unknown) {
    const at = Math.max(Math.round(instant), this.now);
    this.#agenda.splice(this.#agenda.findLastIndex((other) => other.at > at) + 1, 0, { at, action });
  }

  takeNext() {
    const { at, action } = this.#agenda.pop()!;
    this.now = at;
    return action;
  }
}
