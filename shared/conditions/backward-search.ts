import { ConditionError } from "./condition-error.ts";
import { constantOf } from "./shortcuts.ts";
import { childrenOf, type ExprNode } from "./tree.ts";

/**
 * In expr 1.17.8 a search from the end of a list leaves stray booleans on the stack, which then stand in for any
 * operand that was waiting there: `3 == findLast([3], true)` is false. We neither repeat that nor silently differ.
 */
export function refuseMisplacedSearch(node: ExprNode, operandWaits = false): void {
  if (operandWaits && searchesBackward(node)) {
    const advice = "Put it first, or name it with let";
    throw new ConditionError(`Argo miscalculates a search from the end of a list in this place. ${advice}`, node.at);
  }
  childrenOf(node).forEach((child, index) => refuseMisplacedSearch(child, operandWaits || keepsOperand(node, index)));
}

/** expr runs `last(filter(…))` and `filter(…)[-1]` as `findLast`. */
function searchesBackward(node: ExprNode): boolean {
  if (node.kind === "call") return node.name === "last" && node.args.some(isFilter);
  if (node.kind === "member") return isFilter(node.base) && !node.optional && constantOf(node.key) === -1n;
  return node.kind === "loop" && (node.name === "findLast" || node.name === "findLastIndex");
}

function isFilter(node: ExprNode): boolean {
  return node.kind === "loop" && (node.name === "filter" || (node.name === "map" && isFilter(node.list)));
}

/** Whether an earlier value is still needed while this child is evaluated. */
function keepsOperand(node: ExprNode, childIndex: number): boolean {
  switch (node.kind) {
    case "conditional":
    case "let":
    case "sequence":
      return false;
    case "binary":
      return childIndex > 0 && !["&&", "||", "??"].includes(node.operator);
    case "loop":
      return childIndex > 0 && (node.name === "filter" || node.name === "map");
    case "method":
      return node.args.length > 0;
    default:
      return childIndex > 0;
  }
}
