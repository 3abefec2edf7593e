import { includes } from "./access.ts";
import { calculate } from "./arithmetic.ts";
import { equal, order } from "./compare.ts";
import type { CostBudget } from "./limits.ts";
import type { Patterns } from "./patterns.ts";
import type { BinaryOperator } from "./tree.ts";
import { INT, listOf } from "./types.ts";
import { asInteger, asText, isNil, List, type Value } from "./values.ts";

/** The operators that always evaluate both of their sides. */
type EagerOperator = Exclude<BinaryOperator, "&&" | "||" | "??">;

export function operate(operator: EagerOperator, left: Value, right: Value, budget: CostBudget, patterns: Patterns): Value {
  switch (operator) {
    case "==":
      return equal(left, right, budget);
    case "!=":
      return !equal(left, right, budget);
    case "<":
      return order(left, right, budget, operator) < 0;
    case "<=":
      return order(left, right, budget, operator) <= 0;
    case ">":
      return order(left, right, budget, operator) > 0;
    case ">=":
      return order(left, right, budget, operator) >= 0;
    case "in":
      return includes(right, left, budget);
    case "..":
      return range(asInteger(left), asInteger(right), budget);
    case "matches":
    case "contains":
    case "startsWith":
    case "endsWith": {
      if (isNil(left) || isNil(right)) return false;
      const [text, sought] = [asText(left), asText(right)];
      if (operator === "matches") return patterns.test(sought, text);
      budget.spendOnSearch(text, sought);
      return operator === "contains" ? text.includes(sought) : text[operator](sought);
    }
    default: {
      const value = calculate(operator, left, right);
      if (typeof value === "string") budget.spendOnText(value.length);
      return value;
    }
  }
}

function range(first: bigint, last: bigint, budget: CostBudget): List {
  const length = Math.max(0, Number(last - first + 1n));
  budget.allocate(length);
  const items = Array.from({ length }, (_, index) => first + BigInt(index));
  return new List(items, listOf(INT));
}
