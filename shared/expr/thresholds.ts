// The comparisons of a condition that a chart can draw: something that depends on the result, against a fixed number.

import { truncate } from "../base/text.ts";
import { isGuard } from "./decide.ts";
import { formatFloat } from "./format.ts";
import { expressionText, itemText } from "./print.ts";
import { constantOf } from "./shortcuts.ts";
import type { ExprNode, NodeOf } from "./tree.ts";
import { numericOf, type Value } from "./values.ts";

const MAX_SUBJECTS = 4;
const MAX_SUBJECT_CHARS = 80;

export type Operator = "<" | "<=" | ">" | ">=" | "==" | "!=";

export const OPERATORS: Readonly<Record<Operator, { not: Operator; swapped: Operator }>> = {
  "<": { not: ">=", swapped: ">" },
  "<=": { not: ">", swapped: ">=" },
  ">": { not: "<=", swapped: "<" },
  ">=": { not: "<", swapped: "<=" },
  "==": { not: "!=", swapped: "==" },
  "!=": { not: "==", swapped: "!=" },
};

/** `subject operator limit` speaks for the condition having the outcome that was asked about. */
export interface Bound {
  readonly comparison: NodeOf<"binary">;
  readonly operand: ExprNode;
  /** The operand's text, in which `result[*]` stands for each item of a loop. Stored values are filed under it. */
  readonly subject: string;
  readonly operator: Operator;
  readonly limit: number;
  /** Whether the outcome cannot be had without it. */
  readonly needed: boolean;
  /** The loops around it, the innermost last, and whether each must hold for all of its items. */
  readonly loops: readonly { readonly list: ExprNode; readonly all: boolean }[];
}

interface Context extends Pick<Bound, "needed" | "loops"> {
  readonly negated: boolean;
  readonly item?: string;
}

export function boundsOf(tree: ExprNode, outcome = true): Bound[] {
  return boundsIn(tree, { negated: !outcome, needed: true, loops: [] });
}

function boundsIn(node: ExprNode, context: Context): Bound[] {
  const { negated, needed, loops, item } = context;
  if (node.kind === "unary" && node.operator === "!") return boundsIn(node.operand, { ...context, negated: !negated });
  if (node.kind === "let") return boundsIn(node.body, context);
  if (node.kind === "conditional")
    return [node.then, node.otherwise].flatMap((branch) => boundsIn(branch, { ...context, needed: false }));
  if (node.kind === "loop" && node.predicate && ["all", "any", "none"].includes(node.name)) {
    const all = (node.name === "any") === negated;
    return boundsIn(node.predicate, {
      negated: negated !== (node.name === "none"),
      needed,
      loops: [...loops, { list: node.list, all }],
      item: itemText(node.list, "*", item),
    });
  }
  if (node.kind !== "binary" || isGuard(node)) return [];
  const { operator: written, left, right } = node;
  if (written === "&&" || written === "||") {
    const both = (written === "&&") !== negated;
    const beside = (other: ExprNode): Context => ({ ...context, needed: needed && (both || isGuard(other)) });
    return [...boundsIn(left, beside(right)), ...boundsIn(right, beside(left))];
  }
  const [fixedLeft, fixedRight] = [fixedNumber(left), fixedNumber(right)];
  const limit = fixedRight ?? fixedLeft;
  if (!isOperator(written) || limit === undefined || (fixedLeft !== undefined && fixedRight !== undefined)) return [];
  const [operand, facing] = fixedLeft === undefined ? [left, written] : [right, OPERATORS[written].swapped];
  const subject = truncate(expressionText(operand, item), MAX_SUBJECT_CHARS);
  return [
    { comparison: node, operand, subject, operator: negated ? OPERATORS[facing].not : facing, limit, needed, loops },
  ];
}

function isOperator(operator: string): operator is Operator {
  return Object.hasOwn(OPERATORS, operator);
}

/** The finite number that a node is for every result, if it is one. */
export function fixedNumber(node: ExprNode): number | undefined {
  try {
    const number = Number(numericOf(constantOf(node)));
    return Number.isFinite(number) ? number : undefined;
  } catch {
    // Such as `1 % 0`, in a part that may never be evaluated.
    return undefined;
  }
}

/** By subject. JSON has no NaN or infinity, so those are text. */
export type ComparedValues = Readonly<Record<string, number | string>>;

/** Keeps what was compared while conditions are evaluated. Of a loop's items, that is the one that mattered most. */
export class ComparisonRecorder {
  readonly #bounds = new Map<ExprNode, { bound: Bound; firstOutcome?: Value }>();
  readonly #kept = new Map<string, { number: number; distance: number }>();

  watch(tree: ExprNode): void {
    for (const bound of boundsOf(tree)) this.#bounds.set(bound.comparison, { bound });
  }

  readonly onOperation = (node: ExprNode, left: Value, right: Value, outcome: Value): void => {
    const watched = this.#bounds.get(node);
    const numeric = watched && numericOf(watched.bound.operand === watched.bound.comparison.left ? left : right);
    if (!watched || numeric === undefined) return;
    const { subject, limit } = watched.bound;
    const number = Number(numeric);
    // An item that fared otherwise than the first comes before any that is merely close to the limit.
    const distance = outcome === (watched.firstOutcome ??= outcome) ? Math.abs(number - limit) : -1;
    const kept = this.#kept.get(subject);
    if (kept ? distance < kept.distance || Number.isNaN(kept.distance) : this.#kept.size < MAX_SUBJECTS)
      this.#kept.set(subject, { number, distance });
  };

  values(): ComparedValues {
    const entries = [...this.#kept].map(
      ([subject, { number }]) => [subject, Number.isFinite(number) ? number : formatFloat(number)] as const,
    );
    return Object.fromEntries(entries);
  }
}
