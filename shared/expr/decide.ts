// Which comparisons made a condition true or false. The verdict itself never comes from here.

import { ConditionError } from "./errors.ts";
import { Evaluator, outermostScope, type Inputs, type Scope } from "./evaluate.ts";
import { expressionText, isComparison, itemText } from "./print.ts";
import { constantOf, withLoopsJoined } from "./shortcuts.ts";
import { childrenOf, type ExprNode, type NodeOf } from "./tree.ts";
import { asBoolean, asList, type Value } from "./values.ts";

/** A comparison, or any other part of a condition that is true or false as a whole. */
export interface Cause {
  readonly node: ExprNode;
  readonly held: boolean;
  /** What `#` stood for, as in `result[1]`. */
  readonly item?: string;
  /** Those of its operands that depend on the result. */
  readonly operands: readonly { readonly node: ExprNode; readonly text: string; readonly value: Value }[];
  /** It only let another cause count: a guard such as `len(result) == 0`, or the test of a conditional. */
  readonly minor?: boolean;
}

interface Decision {
  readonly holds: boolean;
  /** Together these settle the outcome, whatever the rest of the condition would say. */
  readonly causes: readonly Cause[];
}

interface Place {
  readonly scope: Scope | undefined;
  readonly item?: string;
}

/** The outcome of a loop's predicate that ends it, and the loop's value if that happens. */
const ENDS_ON: Readonly<Record<string, { predicate: boolean; loop: boolean }>> = {
  all: { predicate: false, loop: false },
  any: { predicate: true, loop: true },
  none: { predicate: true, loop: false },
};

/** Follows a condition's logic down to what decided it. It has a budget of its own, and may throw a ConditionError. */
export function decide(tree: ExprNode, inputs: Inputs): Decision {
  const evaluator = new Evaluator(inputs);

  function decision(node: ExprNode, place: Place): Decision {
    const { scope } = place;
    if (node.kind === "unary" && node.operator === "!") {
      const { holds, causes } = decision(node.operand, place);
      return { holds: !holds, causes };
    }
    if (node.kind === "binary" && (node.operator === "&&" || node.operator === "||")) return logical(node, place);
    if (node.kind === "conditional") {
      const test = decision(node.test, place);
      const branch = test.holds ? node.then : node.otherwise;
      if (branch.kind === "literal") return { holds: asBoolean(branch.value), causes: test.causes };
      const { holds, causes } = decision(branch, place);
      return { holds, causes: [...test.causes.map((cause) => ({ ...cause, minor: true })), ...causes] };
    }
    if (node.kind === "let") {
      const value = evaluator.value(node.value, scope);
      return decision(node.body, { ...place, scope: { outer: scope, name: node.name, value } });
    }
    if (node.kind === "sequence") return decision(node.last, place);
    return (node.kind === "loop" ? decidingItem(node, place) : undefined) ?? leaf(node, place);
  }

  function logical(node: NodeOf<"binary">, place: Place): Decision {
    const joined = withLoopsJoined(node);
    if (joined !== node) return decision(joined, place);
    const decisive = node.operator === "||";
    // expr does not evaluate the other side of a constant that settles the matter.
    const constant = [node.left, node.right].find((side) => constantOf(side) === decisive);
    if (constant) return decision(constant, place);
    const left = decision(node.left, place);
    if (left.holds === decisive) return left;
    const right = decision(node.right, place);
    return right.holds === decisive ? right : { holds: right.holds, causes: [...left.causes, ...right.causes] };
  }

  /** Any one of several items may settle a loop. One with a number says more about the release than one with NaN. */
  function decidingItem(
    { name, list, predicate }: NodeOf<"loop">,
    { scope: outer, item }: Place,
  ): Decision | undefined {
    const ending = ENDS_ON[name];
    if (!ending || !predicate) return undefined;
    let found: Decision | undefined;
    try {
      for (const [index, each] of asList(evaluator.value(list, outer)).items.entries()) {
        const scope = { outer, item: each, index, accumulated: null };
        if (evaluator.value(predicate, scope) !== ending.predicate) continue;
        const { causes } = decision(predicate, { scope, item: itemText(list, index, item) });
        if (!isDueToNaN(causes)) return { holds: ending.loop, causes };
        found ??= { holds: ending.loop, causes };
      }
    } catch (error) {
      // The loop itself ended before it came to that item.
      if (!found || !(error instanceof ConditionError)) throw error;
    }
    return found;
  }

  function leaf(node: ExprNode, { scope, item }: Place): Decision {
    const held = asBoolean(evaluator.value(node, scope));
    const operands = operandsOf(node)
      .filter((operand) => !isFixed(operand))
      .map((operand) => ({
        node: operand,
        text: expressionText(operand, item),
        value: evaluator.value(operand, scope),
      }));
    return { holds: held, causes: [{ node, held, item, operands, minor: isGuard(node) || operands.length === 0 }] };
  }

  return decision(tree, { scope: outermostScope(inputs) });
}

/** The causes that are worth telling. */
export function mainCauses(causes: readonly Cause[]): readonly Cause[] {
  return causes.some(({ minor }) => !minor) ? causes.filter(({ minor }) => !minor) : causes;
}

/** Whether each cause had a NaN where it needed a number. */
export function isDueToNaN(causes: readonly Cause[]): boolean {
  return mainCauses(causes).every(({ operands }) => operands.some(({ value }) => Number.isNaN(value)));
}

function operandsOf(node: ExprNode): readonly ExprNode[] {
  if (node.kind === "loop") return [node.list];
  return isComparison(node) || node.kind === "call" || node.kind === "method" ? childrenOf(node) : [node];
}

/** Whether a node is the same for every result. */
function isFixed(node: ExprNode): boolean {
  if (node.kind === "name" || node.kind === "pointer" || (node.kind === "call" && node.name === "now")) return false;
  return childrenOf(node).every(isFixed);
}

/** Such as `len(result) == 0`: about whether there is a number, and not about its size. */
export function isGuard(node: ExprNode): boolean {
  if (node.kind === "call") return ["isNaN", "isInf", "isNil"].includes(node.name);
  if (node.kind === "unary") return isGuard(node.operand);
  if (node.kind !== "binary") return false;
  const sides = [node.left, node.right];
  if (!isComparison(node)) return sides.every(isGuard);
  const asksIfEmpty =
    sides.some((side) => side.kind === "call" && side.name === "len" && side.args[0]?.kind !== "loop") &&
    sides.some((side) => side.kind === "literal" && (side.value === 0n || side.value === 1n));
  return asksIfEmpty || sides.some((side) => (side.kind === "literal" ? side.value === null : isGuard(side)));
}
