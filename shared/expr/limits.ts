import { ConditionError } from "./errors.ts";

export const EXPR_LIMITS = {
  characters: 10_000,
  /** The deepest nesting allowed in an expression, in a result, and in any value that an expression builds. */
  depth: 200,
  nodes: 10_000,
  steps: 5_000_000,
  /** List and map entries that one evaluation may create. This is expr's own memory budget. */
  entries: 1_000_000,
  patternCharacters: 1_000,
} as const;

const CHARACTERS_PER_STEP = 4;
const COMPARISONS_PER_CHARACTER = 32;

export function checkDepth(depth: number, what: string): void {
  if (depth > EXPR_LIMITS.depth)
    throw new ConditionError(`${what} is nested more than ${EXPR_LIMITS.depth} levels deep`);
}

/** Counts work rather than time, so that a condition gets the same verdict on every machine. */
export class CostBudget {
  #steps = 0;
  #entries = 0;

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > EXPR_LIMITS.steps)
      throw new ConditionError(`the expression needs more than ${EXPR_LIMITS.steps} steps`);
  }

  spendOnText(characters: number): void {
    this.spend(characters / CHARACTERS_PER_STEP);
  }

  /** At worst, JavaScript compares all of `sought` at every place in `text`. */
  spendOnSearch(text: string, sought: string): void {
    this.spendOnText(text.length * Math.ceil(sought.length / COMPARISONS_PER_CHARACTER));
  }

  allocate(entries: number): void {
    this.#entries += entries;
    if (this.#entries >= EXPR_LIMITS.entries) throw new ConditionError("memory budget exceeded");
    this.spend(entries);
  }
}
