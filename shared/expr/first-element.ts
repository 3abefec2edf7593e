import { ConditionError } from "./errors.ts";
import { parseExpression } from "./parse.ts";
import { childrenOf, type ExprNode } from "./tree.ts";

/** Whether these conditions read the first element of `result`, and nothing else of it but its length. */
export function readsOnlyFirst(conditions: readonly (string | undefined)[]): boolean {
  try {
    const reads = conditions.flatMap((condition) => (condition ? readsIn(parseExpression(condition)) : []));
    return reads.includes("first") && !reads.includes("more");
  } catch (error) {
    if (error instanceof ConditionError) return false;
    throw error;
  }
}

function readsIn(node: ExprNode): ("first" | "more")[] {
  if (isResult(node)) return ["more"];
  if (node.kind === "member" && isResult(node.base) && node.key.kind === "literal" && node.key.value === 0n)
    return ["first"];
  if (node.kind === "call" && node.args.length === 1 && node.args.every(isResult)) {
    if (node.name === "first") return ["first"];
    if (node.name === "len") return [];
  }
  return childrenOf(node).flatMap(readsIn);
}

function isResult(node: ExprNode): boolean {
  return node.kind === "name" && node.name === "result";
}
