import { childrenOf, type ExprNode } from "../../../shared/expr/tree.ts";

const COMPARISONS: readonly string[] = ["==", "!=", "<", "<=", ">", ">="];
const LOGIC: readonly string[] = ["&&", "||"];

/**
 * Conditions that only compare the result with constants give the same answer for all values between two of those. So
 * these few values stand for every number. There are none if the conditions do anything else, or compare nothing.
 */
export function representativeValues(conditions: readonly ExprNode[]): number[] {
  const bounds = conditions.flatMap(boundsIn);
  if (bounds.some(Number.isNaN)) return [];
  const sorted = bounds.sort((a, b) => a - b);
  return sorted.flatMap((bound, index) => [
    bound - Math.abs(bound) - 1,
    bound,
    (bound + (sorted[index + 1] ?? bound + 2 * Math.abs(bound) + 2)) / 2,
  ]);
}

/** The constants that the value is compared with, and NaN for anything that is not such a comparison or a guard. */
function boundsIn(node: ExprNode): number[] {
  if (node.kind === "literal" || (node.kind === "call" && /^is(NaN|Inf)$/.test(node.name))) return [];
  const isLogic =
    node.kind === "unary" ? node.operator === "!" : node.kind === "binary" && LOGIC.includes(node.operator);
  if (isLogic) return childrenOf(node).flatMap(boundsIn);
  if (node.kind !== "binary" || !COMPARISONS.includes(node.operator)) return [NaN];
  const [subject, bound] = Number.isNaN(numberOf(node.left))
    ? [node.left, numberOf(node.right)]
    : [node.right, numberOf(node.left)];
  if (subject.kind === "call" && subject.name === "len" && bound === 0) return [];
  const list = subject.kind === "member" && numberOf(subject.key) === 0 ? subject.base : subject;
  return [list.kind === "name" && list.name === "result" ? bound : NaN];
}

function numberOf(node: ExprNode): number {
  if (node.kind === "unary" && node.operator === "-") return -numberOf(node.operand);
  return node.kind === "literal" && ["number", "bigint"].includes(typeof node.value) ? Number(node.value) : NaN;
}
