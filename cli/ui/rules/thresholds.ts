import { ConditionError } from "../../../shared/expr/errors.ts";
import { parseExpression } from "../../../shared/expr/parse.ts";
import type { ExprNode, NodeOf } from "../../../shared/expr/tree.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import { EVERY, type ValuePath } from "./values.ts";

type Comparison = "<" | "<=" | ">" | ">=" | "==" | "!=";

/** A part of the result, and which of its numbers decides if it has several. */
interface ResultPart {
  readonly path: ValuePath;
  readonly deciding?: "highest" | "lowest";
}

/** A number that a condition compares a part of the result with. */
export interface Threshold extends ResultPart {
  readonly value: number;
  /** As in "needs ≥ 0.95". */
  readonly label: string;
  /** Where a number cannot pass, if this comparison alone is enough to say so. */
  readonly zone?: { readonly side: "above" | "below"; readonly phase: "Failed" | "Inconclusive" };
}

/** A comparison that speaks for the condition being `true`. It is `needed` if the condition cannot be without it. */
interface Bound extends ResultPart {
  readonly operator: Comparison;
  readonly value: number;
  readonly needed: boolean;
}

interface Scope {
  readonly negated: boolean;
  readonly needed: boolean;
  /** Inside a loop: what `#` stands for, and whether the predicate must hold for all of them. */
  readonly loop?: { readonly path: ValuePath; readonly all: boolean };
}

const OPERATORS: Readonly<Record<Comparison, { sign: string; not: Comparison; swapped: Comparison }>> = {
  "<": { sign: "<", not: ">=", swapped: ">" },
  "<=": { sign: "≤", not: ">", swapped: ">=" },
  ">": { sign: ">", not: "<=", swapped: "<" },
  ">=": { sign: "≥", not: "<", swapped: "<=" },
  "==": { sign: "=", not: "!=", swapped: "==" },
  "!=": { sign: "≠", not: "==", swapped: "!=" },
};

/** The plain thresholds in a metric's conditions. Arithmetic on the result has none: a wrong line is worse than no line. */
export function thresholdsOf({ successCondition, failureCondition }: Omit<Metric, "name" | "provider">): Threshold[] {
  const threshold = (
    { operator, needed, ...rest }: Bound,
    label: string,
    phase: "Failed" | "Inconclusive",
  ): Threshold => {
    const side = operator.startsWith("<") ? "above" : operator.startsWith(">") ? "below" : undefined;
    return { ...rest, label: `${label} ${rest.value}`, zone: needed && side ? { side, phase } : undefined };
  };
  return [
    ...boundsOf(successCondition, false).map((bound) =>
      threshold(
        bound,
        `${bound.needed ? "needs" : "passes"} ${OPERATORS[bound.operator].sign}`,
        failureCondition ? "Inconclusive" : "Failed",
      ),
    ),
    ...boundsOf(failureCondition, true).map((bound) =>
      threshold(bound, `fails ${OPERATORS[OPERATORS[bound.operator].not].sign}`, "Failed"),
    ),
  ];
}

function boundsOf(condition: string | undefined, negated: boolean): Bound[] {
  try {
    return condition ? boundsIn(parseExpression(condition), { negated, needed: true }) : [];
  } catch (error) {
    if (error instanceof ConditionError) return [];
    throw error;
  }
}

function boundsIn(node: ExprNode, scope: Scope): Bound[] {
  if (node.kind === "unary" && node.operator === "!")
    return boundsIn(node.operand, { ...scope, negated: !scope.negated });
  if (node.kind === "loop") return boundsInLoop(node, scope);
  if (node.kind !== "binary") return [];
  const { operator, left, right } = node;
  if (operator === "&&" || operator === "||") {
    const both = (operator === "&&") !== scope.negated;
    const beside = (other: ExprNode): Scope => ({ ...scope, needed: scope.needed && (both || isGuard(other)) });
    return [...boundsIn(left, beside(right)), ...boundsIn(right, beside(left))];
  }
  if (!isComparison(operator)) return [];
  return [...compared(left, operator, right, scope), ...compared(right, OPERATORS[operator].swapped, left, scope)];
}

function boundsInLoop({ name, list, predicate }: NodeOf<"loop">, scope: Scope): Bound[] {
  const subject = subjectOf(list, scope);
  if (!subject || !predicate || !["all", "any", "none"].includes(name)) return [];
  const negated = scope.negated !== (name === "none");
  const loop = { path: [...subject.path, EVERY] as const, all: (name === "all") !== negated };
  return boundsIn(predicate, { ...scope, negated, loop });
}

function compared(left: ExprNode, written: Comparison, right: ExprNode, scope: Scope): Bound[] {
  const [subject, value] = [subjectOf(left, scope), numberOf(right)];
  if (!subject || value === undefined) return [];
  const operator = scope.negated ? OPERATORS[written].not : written;
  const inLoop = scope.loop && (scope.loop.all === operator.startsWith("<") ? "highest" : "lowest");
  return [{ path: subject.path, deciding: subject.deciding ?? inLoop, operator, value, needed: scope.needed }];
}

function subjectOf(node: ExprNode, scope: Scope): ResultPart | undefined {
  switch (node.kind) {
    case "name":
      return node.name === "result" ? { path: [] } : undefined;
    case "pointer":
      return node.name === "" && scope.loop ? { path: scope.loop.path } : undefined;
    case "member": {
      const base = subjectOf(node.base, scope);
      const key =
        node.key.kind === "literal" && typeof node.key.value === "string" ? node.key.value : numberOf(node.key);
      return base && key !== undefined ? { path: [...base.path, key] } : undefined;
    }
    case "binary":
      return node.operator === "??" ? subjectOf(node.left, scope) : undefined;
    case "call": {
      const inner = node.args[0] && subjectOf(node.args[0], scope);
      if (["asFloat", "asInt", "float", "default"].includes(node.name)) return inner;
      if (!inner || node.args.length > 1 || !["max", "min"].includes(node.name)) return undefined;
      return { path: [...inner.path, EVERY], deciding: node.name === "max" ? "highest" : "lowest" };
    }
    default:
      return undefined;
  }
}

function numberOf(node: ExprNode): number | undefined {
  if (node.kind === "literal") return ["number", "bigint"].includes(typeof node.value) ? Number(node.value) : undefined;
  const inner = node.kind === "unary" && node.operator === "-" ? numberOf(node.operand) : undefined;
  return inner === undefined ? undefined : -inner;
}

/** Such as `len(result) == 0`: about whether there is a number, and not about its size. */
function isGuard(node: ExprNode): boolean {
  if (node.kind === "call") return ["len", "isNaN", "isInf", "isNil"].includes(node.name);
  if (node.kind === "unary") return isGuard(node.operand);
  if (node.kind !== "binary") return node.kind === "literal" && node.value === null;
  const sides = [node.left, node.right];
  return isComparison(node.operator) ? sides.some(isGuard) : sides.every(isGuard);
}

function isComparison(operator: string): operator is Comparison {
  return Object.hasOwn(OPERATORS, operator);
}
