import { RE2JS, RE2JSException } from "re2js";
import { ConditionError } from "./errors.ts";
import { EXPR_LIMITS, type CostBudget } from "./limits.ts";

const STEPS_TO_COMPILE_AN_INSTRUCTION = 100;
const STEPS_TO_FOLD_A_CHARACTER = 50;
/** One character as a pattern may write it: in hexadecimal, escaped, or as it is. */
const CHARACTER = /\\x\{([\da-f]+)\}|\\x([\da-f]{2})|\\?(.)/gisu;

/** The text is not a regular expression. */
export class InvalidPattern extends ConditionError {}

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
      this.#budget.spend(foldedCharacters(source) * STEPS_TO_FOLD_A_CHARACTER);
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

/**
 * The most characters that the pattern's ranges can have where case is ignored. RE2 looks at each of them as it
 * compiles, which for one wide range takes a tenth of a second and shows in no program's size.
 */
function foldedCharacters(source: string): number {
  if (!/\(\?[a-zU-]*i/.test(source)) return 0;
  const characters = [...source.matchAll(CHARACTER)];
  const codes = characters.map(([, long, short, plain]) => plain?.codePointAt(0) ?? parseInt(long ?? short ?? "", 16));
  const widthAt = (index: number): number => Math.max(0, (codes[index + 1] ?? 0) - (codes[index - 1] ?? Infinity));
  return characters.reduce((sum, [text], index) => sum + (text === "-" ? widthAt(index) : 0), 0);
}

function compile(source: string): RE2JS {
  if (source.length > EXPR_LIMITS.patternCharacters) {
    throw new ConditionError(`the regular expression is longer than ${EXPR_LIMITS.patternCharacters} characters`);
  }
  try {
    return RE2JS.compile(source);
  } catch (error) {
    throw error instanceof RE2JSException ? new InvalidPattern(error.message) : error;
  }
}
