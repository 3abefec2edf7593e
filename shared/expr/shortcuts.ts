// expr rewrites an expression before it runs. These are the rewrites that can change its outcome.
import { calculate, negate } from "./operators.ts";
import type { ExprNode, NodeOf } from "./tree.ts";
import { numericOf, type Value } from "./values.ts";

function remembered<Answer>(work: (node: ExprNode) => Answer): (node: ExprNode) => Answer {
  const answers = new WeakMap<ExprNode, { answer: Answer }>();
  return (node) => {
    let known = answers.get(node);
    if (known === undefined) answers.set(node, (known = { answer: work(node) }));
    return known.answer;
  };
}

/**
 * The value that expr knows without running. `result[0] > 1 || true` is true even with no data, and an argument
 * can put such a constant there: `result[0] > 1 || "{{args.env}}" == "dev"`.
 */
export const constantOf: (node: ExprNode) => Value | undefined = remembered((node) => {
  if (node.kind === "literal") return node.value ?? undefined;
  if (node.kind === "binary") return constantOperation(node);
  if (node.kind !== "unary") return undefined;
  const operand = constantOf(node.operand);
  if (node.operator === "!") return typeof operand === "boolean" ? !operand : undefined;
  if (operand === undefined || numericOf(operand) === undefined) return undefined;
  return node.operator === "-" ? negate(operand) : operand;
});

function constantOperation({ operator, left, right }: NodeOf<"binary">): Value | undefined {
  const [a, b] = [constantOf(left), constantOf(right)];
  if (operator === "&&" || operator === "||") {
    const decisive = operator === "||";
    if (a === decisive || b === decisive) return decisive;
    return a === !decisive ? b : b === !decisive ? a : undefined;
  }
  if (a === undefined || b === undefined) return undefined;
  switch (operator) {
    case "==":
      return typeof a === typeof b && typeof a !== "number" ? a === b : undefined;
    case "+":
    case "-":
    case "*":
    case "/":
    case "%":
    case "**":
      return calculate(operator, a, b);
    default:
      return undefined;
  }
}

const JOINED_BY = new Map(Object.entries({ all: "&&", none: "&&", any: "||" }));

/**
 * `any(x, p) || any(x, q)` runs as one loop, `any(x, p || q)`, so `q` may meet an item, and fail on it, before
 * `p` finds its own. Likewise `all` and `none` joined by `&&`. Any other node is given back as it is.
 */
export const withLoopsJoined: (node: ExprNode) => ExprNode = remembered((node) => {
  if (node.kind !== "binary") return node;
  const [left, right] = [withLoopsJoined(node.left), withLoopsJoined(node.right)];
  if (left.kind !== "loop" || right.kind !== "loop" || !left.predicate || !right.predicate) return node;
  if (left.name !== right.name || JOINED_BY.get(left.name) !== node.operator) return node;
  if (spelling(left.list) !== spelling(right.list)) return node;
  const operator = left.name === "all" ? "&&" : "||";
  return { ...left, predicate: { ...node, operator, left: left.predicate, right: right.predicate } };
});

function spelling(node: ExprNode): string {
  return JSON.stringify(node, (key, value: unknown) => {
    if (key === "at" || key === "dotted") return undefined;
    return typeof value === "bigint" ? { integer: String(value) } : value;
  });
}
