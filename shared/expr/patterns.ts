import { RE2JS, RE2JSException } from "re2js";
import { ConditionError } from "./errors.ts";
import { EXPR_LIMITS, type CostBudget } from "./limits.ts";

const STEPS_TO_COMPILE_AN_INSTRUCTION = 100;

/** The regular expressions of one evaluation: RE2, each compiled once, and paid for from its budget. */
export class Patterns {
  readonly #compiled = new Map<string, RE2JS>();
  readonly #budget: CostBudget;

  constructor(budget: CostBudget) {
    this.#budget = budget;
  }

  compile(source: string): RE2JS {
    let pattern = this.#compiled.get(source);
    if (pattern === undefined) {
      pattern = compile(source);
      this.#budget.spend(pattern.programSize() * STEPS_TO_COMPILE_AN_INSTRUCTION);
      this.#compiled.set(source, pattern);
    }
    return pattern;
  }

  test(source: string, text: string): boolean {
    const pattern = this.compile(source);
    // At worst, every instruction is tried at every character.
    this.#budget.spendOnText(text.length * pattern.programSize());
    return pattern.test(text);
  }
}

function compile(source: string): RE2JS {
  if (source.length > EXPR_LIMITS.patternCharacters) {
    throw new ConditionError(`the regular expression is longer than ${EXPR_LIMITS.patternCharacters} characters`);
  }
  try {
    return RE2JS.compile(source);
  } catch (error) {
    throw error instanceof RE2JSException ? new ConditionError(error.message) : error;
  }
}
